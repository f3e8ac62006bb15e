"""Start and resume GitHub Copilot CLI."""
