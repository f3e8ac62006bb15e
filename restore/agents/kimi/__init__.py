"""Start and resume Kimi."""
