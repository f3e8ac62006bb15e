"""Reading the history of OpenCode."""
