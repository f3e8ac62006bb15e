"""Read the history of pi."""
