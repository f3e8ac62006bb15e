"""Snapshots: saving what is running, and bringing it back."""
