"""Reach git hosts through the git program, so that the user's own set-up works."""
