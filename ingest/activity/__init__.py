"""Read from the native copy what agents did: tool calls, edited files, commits and tokens."""
