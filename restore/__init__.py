"""Start agents, know what runs, and put sessions back into their stores."""
