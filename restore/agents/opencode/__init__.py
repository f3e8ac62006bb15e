"""Starting and resuming OpenCode."""
