"""Reading the history of Antigravity."""
