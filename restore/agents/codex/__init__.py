"""Start and resume Codex."""
