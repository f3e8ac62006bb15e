"""Read the history of Gemini CLI."""
