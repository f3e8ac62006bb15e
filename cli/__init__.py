"""Run the command line: parse it, render replies, and show progress and prompts."""
