"""Put an archived or bundled session into an agent's own store, where it resumes."""
