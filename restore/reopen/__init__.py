"""Reopening a conversation: the plan, the bypass policy and the opener."""
