"""Reading the history of Claude Code."""
