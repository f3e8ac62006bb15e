"""Mistral Vibe: two turns, the first with a tool call. Needs mistral-vibe==3.0.2 from PyPI."""

from tests.rig.agent_settings import MODEL

EXTRA = "vibe"
PACKAGES = "pip mistral-vibe"
KEEP = [".vibe/logs/session/unified/*/**/*"]

SETTINGS = """\
active_model = "loopback"
enable_telemetry = false
enable_update_checks = false
providers = [{{name = "loopback", api_base = "{url}/v1", api_key_env_var = "LOOPBACK_KEY"}}]
models = [{{name = "{model}", provider = "loopback", alias = "loopback"}}]
"""
TURNS = {
    "Is the pool's size fixed?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]]"
        '[[tool bash {"command": "cat db.py"}]][[say Yes, at five.]]'
    ),
    "Can it grow?": "[[say Only if you edit the file.]]",
}


def record(studio):
    studio.home.write(".vibe/config.toml", SETTINGS.format(url=studio.model.url, model=MODEL))

    def turn(prompt, session):
        resume = ["--continue"] if session else []
        studio.run_extra(
            EXTRA, "--auto-approve", *resume, "--prompt", prompt, env={"USER": "alice"}
        )
        return next(studio.home.path.glob(".vibe/logs/session/unified/*/CURRENT")).parent.name

    return [studio.converse("vibe", TURNS, turn)]
