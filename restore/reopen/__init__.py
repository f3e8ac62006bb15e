"""Reopen a conversation, with one plan, one bypass policy and one opener."""
