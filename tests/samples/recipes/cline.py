"""Cline: two sessions of one turn. Needs cline@3.0.76 from npm."""

from tests.rig.agent_settings import MODEL

EXTRA = "cline"
PACKAGES = "npm cline"
KEEP = [".cline/data/sessions/*/*.json"]

TURNS = {
    "Is five a usual size?": (
        "[[think The settings are in db.py.]][[say It is a common default.]]"
    ),
    "Name one risk of a large pool.": "[[say The server runs out of slots.]]",
}


def record(studio):
    provider = ["-p", "openai-compatible", "-k", "loopback", "-m", MODEL]
    studio.run_extra("cline", "auth", *provider, "-b", f"{studio.model.url}/v1")

    def turn(prompt, _session):
        studio.run_extra("cline", "--auto-approve", "false", prompt)
        return max(studio.home.path.glob(".cline/data/sessions/*")).name

    return [studio.converse("cline", dict([pair]), turn) for pair in TURNS.items()]
