"""Read the history of Kimi."""
