"""Start and resume Claude Code."""
