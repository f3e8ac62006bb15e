"""kimi-cli: two turns with a compaction between them. Needs kimi-cli==1.50.0 from PyPI."""

from tests.rig.agent_settings import kimi_config

EXTRA = "kimi-cli"
PACKAGES = "pip kimi-cli"
KEEP = [".kimi/kimi.json", ".kimi/sessions/*/*/*.jsonl", ".kimi/sessions/*/*/state.json"]

TURNS = {
    "Which settings does db.py have?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say A size and a timeout.]]"
    ),
    "Which one matters more?": "[[say The size.]]",
}


def record(studio):
    studio.home.write(".kimi/config.toml", kimi_config(studio.model.url, "openai_legacy"))

    def turn(prompt, session):
        resume = ["--session", session] if session else []
        for text in ["/compact", prompt] if session else [prompt]:
            studio.run_extra("kimi-cli", "--print", *resume, "-p", text)
        return next(studio.home.path.glob(".kimi/sessions/*/*/wire.jsonl")).parent.name

    return [studio.converse("kimi", TURNS, turn)]
