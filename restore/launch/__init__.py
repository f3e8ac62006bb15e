"""Start agents from their profiles, and record the runs."""
