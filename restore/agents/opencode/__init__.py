"""Start and resume OpenCode."""
