"""Reading the history of GitHub Copilot CLI."""
