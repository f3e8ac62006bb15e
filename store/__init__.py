"""Keep the library: its model, git objects, caches, bundles and remotes. It knows no agent."""
