"""pi: two turns, the first with reasoning and a tool call."""

PACKAGES = "npm @earendil-works/pi-coding-agent"
KEEP = [".pi/agent/sessions/*/*.jsonl"]

TURNS = {
    "Is there a limit on idle connections?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say Only the overall size of five.]]"
    ),
    "Is that a problem?": "[[say Not at this size.]]",
}


def record(studio):
    return [studio.converse("pi", TURNS)]
