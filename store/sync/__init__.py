"""Keep the library and its remotes in step, with no server and no locks."""
