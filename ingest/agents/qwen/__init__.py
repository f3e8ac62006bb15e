"""Reading the history of Qwen Code."""
