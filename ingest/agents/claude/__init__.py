"""Read the history of Claude Code."""
