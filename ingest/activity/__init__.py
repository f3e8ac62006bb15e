"""What agents did, read from the native copy: tool calls, edited files, commits and tokens."""
