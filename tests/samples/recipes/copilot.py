"""GitHub Copilot CLI: two turns, the first with reasoning and a tool call."""

PACKAGES = "npm @github/copilot"
KEEP = [".copilot/session-state/*/events.jsonl", ".copilot/session-state/*/workspace.yaml"]

TURNS = {
    "Does anything retry a failed connection?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say No, db.py has no retries.]]"
    ),
    "How many would you add?": "[[say Three, with a growing pause.]]",
}


def record(studio):
    return [studio.converse("copilot", TURNS)]
