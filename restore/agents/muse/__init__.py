"""Starting and resuming Muse Code."""
