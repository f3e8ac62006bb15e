"""Reading the history of OpenClaw."""
