"""Read the history of Cline."""
