"""Shares: one project's sessions, exchanged with a team through signed parts."""
