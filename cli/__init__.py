"""The command line: parsing, rendering, progress and prompts."""
