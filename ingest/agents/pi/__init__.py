"""Reading the history of pi."""
