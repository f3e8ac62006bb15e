"""Starting and resuming Claude Code."""
