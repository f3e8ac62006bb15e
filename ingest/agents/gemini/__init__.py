"""Reading the history of Gemini CLI."""
