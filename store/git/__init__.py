"""Read and write git's own formats: objects, trees, packs and the ref."""
