"""The library: its data model, git objects, caches, bundles and remotes. Knows no agent."""
