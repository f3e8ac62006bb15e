"""Starting and resuming Kimi."""
