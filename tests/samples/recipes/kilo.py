"""Kilo Code: two turns, the first with a tool call. Needs @kilocode/cli@7.7.7 from npm."""

import json

EXTRA = "kilo"
PACKAGES = "npm @kilocode/cli"
KEEP = [".local/share/kilo/kilo.db"]

TURNS = {
    "Does db.py open a connection?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say No, it only holds settings.]]"
    ),
    "Should it?": "[[say Not when it is imported.]]",
}


def record(studio):
    home = studio.home
    home.write(".config/kilo/kilo.json", (home / ".config/opencode/opencode.json").read_bytes())
    env = {name.replace("OPENCODE", "KILO"): value for name, value in home.env.items()}

    def turn(prompt, session):
        words = ["run", "--auto", "--format", "json", *(["--session", session] if session else [])]
        result = studio.run_extra(EXTRA, *words, stdin=prompt, env=env)
        return json.loads(result.out.splitlines()[0])["sessionID"]

    return [studio.converse("kilo", TURNS, turn)]
