"""Starting and resuming pi."""
