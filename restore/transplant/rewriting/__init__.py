"""Change the origin's paths in a transcript to those of this machine."""
