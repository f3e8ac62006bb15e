"""Start and resume Gemini CLI."""
