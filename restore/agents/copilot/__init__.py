"""Starting and resuming GitHub Copilot CLI."""
