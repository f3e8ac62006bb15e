"""The operating system: files, locks, text, time and processes."""
