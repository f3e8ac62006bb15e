"""Deal with the operating system: files, locks, text, time and processes."""
