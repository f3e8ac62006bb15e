"""Start and resume Qwen Code."""
