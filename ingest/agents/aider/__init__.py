"""Read the history of Aider."""
