"""Reading the history of Kimi."""
