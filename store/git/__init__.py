"""Git's own formats: objects, trees, packs and the ref."""
