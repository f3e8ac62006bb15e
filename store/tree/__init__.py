"""Read and write the committed tree, and check what must be true of it."""
