"""Define the shapes of conversation that import reads, one file each."""
