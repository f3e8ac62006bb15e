"""Read the history of Antigravity."""
