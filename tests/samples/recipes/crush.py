"""Crush: one turn, with reasoning and a tool call. Needs crush=0.46.1 from conda-forge."""

import json
import sqlite3
from contextlib import closing

from tests.rig.agent_settings import MODEL

EXTRA = "crush"
PACKAGES = "conda crush"
KEEP = ["code/api/.crush/crush.db"]

TURNS = {
    "What does db.py configure?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say The connection pool.]]"
    ),
}


def record(studio):
    model = {"id": MODEL, "name": MODEL, "context_window": 128000, "default_max_tokens": 4000}
    provider = {"type": "openai-compat", "base_url": f"{studio.model.url}/v1", "api_key": "none"}
    offline = ["disable_provider_auto_update", "disable_metrics", "disable_default_providers"]
    settings = {"providers": {"loopback": provider | {"models": [model]}}}
    settings["options"] = dict.fromkeys(offline, True)
    studio.home.write(".config/crush/crush.json", json.dumps(settings))

    def turn(prompt, _session):
        studio.run_extra(EXTRA, "run", prompt)
        with closing(sqlite3.connect(studio.home / KEEP[0])) as database:
            return database.execute("SELECT id FROM sessions").fetchone()[0]

    return [studio.converse("crush", TURNS, turn)]
