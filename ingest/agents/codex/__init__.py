"""Read the history of Codex."""
