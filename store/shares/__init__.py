"""Exchange one project's sessions with a team, through signed parts."""
