"""Starting and resuming Codex."""
