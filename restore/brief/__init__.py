"""The brief: a few lines about a project's earlier conversations, for an agent that starts."""
