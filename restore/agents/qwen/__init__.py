"""Starting and resuming Qwen Code."""
