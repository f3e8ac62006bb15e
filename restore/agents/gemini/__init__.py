"""Starting and resuming Gemini CLI."""
