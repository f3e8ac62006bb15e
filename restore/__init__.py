"""Starting agents, knowing what runs, and putting sessions back into their stores."""
