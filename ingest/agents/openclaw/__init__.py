"""Read the history of OpenClaw."""
