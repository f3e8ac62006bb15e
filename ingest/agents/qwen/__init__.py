"""Read the history of Qwen Code."""
