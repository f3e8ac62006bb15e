"""Starting agents: profiles, the launcher, and the windows that reopen conversations."""
