"""OpenCode 2: two turns, the first with a tool call. Needs @opencode/cli@2.2.5 from npm."""

import json

EXTRA = "opencode2"
PACKAGES = "npm @opencode/cli"
KEEP = [".local/share/opencode/opencode-2.db"]  # Its usual name is the other sample's.

TURNS = {
    "Where is the timeout set?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say In db.py, beside the size.]]"
    ),
    "Is it in seconds?": "[[say Yes, thirty of them.]]",
}


def record(studio):
    def turn(prompt, session):
        words = ["run", "--standalone", "--format", "json", *(["-s", session] if session else [])]
        result = studio.run_extra(EXTRA, *words, stdin=prompt, env={"OPENCODE_DB": "opencode-2.db"})
        return json.loads(result.out.splitlines()[0])["sessionID"]

    return [studio.converse("opencode", TURNS, turn)]
