"""Reading the history of Codex."""
