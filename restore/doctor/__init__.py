"""Run the checks of `cly doctor`. None of them changes an agent, the registry or the archive."""
