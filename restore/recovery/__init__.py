"""Crash recovery: which conversations died, and bringing them back."""
