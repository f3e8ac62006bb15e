"""Read the history of Copilot Chat in VS Code."""
