"""Remove sessions and secrets from all history, alike on every device."""
