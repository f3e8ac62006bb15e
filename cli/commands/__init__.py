"""Carry out the commands, with one module for each command or small family of commands."""
