"""The read-only local site, and the rendering that it shares with exports."""
