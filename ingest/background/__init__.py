"""Work that goes on without a terminal: interval workers, and commands run at login."""
