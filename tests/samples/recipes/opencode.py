"""OpenCode: two turns, the first with reasoning and a tool call."""

import json

PACKAGES = "npm opencode-ai"
KEEP = [".local/share/opencode/opencode.db"]

TURNS = {
    "Are the settings constants?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say Yes, both are module constants.]]"
    ),
    "Should they come from the environment?": "[[say Yes, with these values as defaults.]]",
}


def record(studio):
    def turn(prompt, session):  # On standard input: `opencode run` puts quotes around arguments.
        resume = ["--session", session] if session else []
        result = studio.agents.run("opencode", "run", "--format", "json", *resume, stdin=prompt)
        return json.loads(result.out.splitlines()[0])["sessionID"]

    return [studio.converse("opencode", TURNS, turn)]
