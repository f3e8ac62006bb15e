"""Read the history of GitHub Copilot CLI."""
