"""Reading the history of Aider."""
