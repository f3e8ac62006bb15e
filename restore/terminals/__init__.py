"""Open a command in a new window: one adapter for each terminal."""
