"""Reading the history of Cline."""
