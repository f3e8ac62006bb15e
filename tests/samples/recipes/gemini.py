"""Gemini CLI: two turns, the first with reasoning and a tool call."""

PACKAGES = "npm @google/gemini-cli"
KEEP = [".gemini/projects.json", ".gemini/tmp/*/.project_root", ".gemini/tmp/*/chats/*"]

TURNS = {
    "How many workers can share the database?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say Five at a time.]]"
    ),
    "接続を増やすべきですか？": "[[say はい、八に増やしてください。 ✅]]",
}


def record(studio):
    return [studio.converse("gemini", TURNS)]
