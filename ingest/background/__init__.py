"""Run the background service: its settings, its jobs, its process, and its start at login."""
