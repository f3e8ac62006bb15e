"""OpenClaw: two turns. Needs openclaw@2026.9.6 from npm, and Node 24 beside it."""

import json
import sqlite3
from contextlib import closing

from tests.rig.agent_settings import MODEL

EXTRA = "openclaw"
PACKAGES = "npm openclaw"
KEEP = [".openclaw/agents/main/agent/openclaw-agent.sqlite"]
LEFT_OUT = ["*_fts*", "memory_*", "standing_intents", "trajectory_*"]

TURNS = {
    "How many connections can be open?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say Five at a time.]]"
    ),
    "Who decided that?": "[[say The file does not say.]]",
}


def record(studio):
    provider = {"baseUrl": f"{studio.model.url}/v1", "api": "openai-completions", "apiKey": "none"}
    provider["models"] = [{"id": MODEL, "name": MODEL}]
    agent = {
        "model": f"loopback/{MODEL}",
        "workspace": str(studio.directory),
        "skipBootstrap": True,
    }
    settings = {"models": {"providers": {"loopback": provider}}, "agents": {"defaults": agent}}
    studio.home.write(".openclaw/openclaw.json", json.dumps(settings))

    def turn(prompt, _session):
        studio.run_extra(EXTRA, "agent", "--local", "--agent", "main", "--message", prompt)
        with closing(sqlite3.connect(studio.home / KEEP[0])) as database:
            return database.execute("SELECT session_id FROM transcript_events").fetchone()[0]

    return [studio.converse("openclaw", TURNS, turn)]
