"""Brief an agent that starts, with a few lines about the project's earlier conversations."""
