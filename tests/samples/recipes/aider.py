"""Aider: commands, and a reply that looks like Aider's own lines. Needs aider-chat==0.86.2."""

import re
import zlib

EXTRA = "aider"
PACKAGES = "pip aider-chat"
KEEP = ["code/api/.aider.chat.history.md"]

TYPED = (
    "/add db.py\n!echo SHELL-OUTPUT\n/ask What does the manual say?\n{\nThanks.\nThat is all.\n}\n"
)
QUOTING = "It says:\n\n> Keep it small.\n\n#### In short\n\nFive is enough."
FLAGS = "--no-check-update --analytics-disable --no-show-release-notes --no-show-model-warnings"


def record(studio):
    studio.model.respond = lambda request: (
        "Glad to help." if "Thanks" in request.prompt else QUOTING
    )
    env = {"OPENAI_API_BASE": f"{studio.model.url}/v1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    model = ["--model", "openai/gpt-4o", "--map-tokens", "0", "--yes-always", "--no-fancy-input"]
    studio.run_extra("aider", *model, *FLAGS.split(), env=env, stdin=TYPED)
    started = re.search("started at (.*)", (studio.home / KEEP[0]).read_text())[1]
    moment = re.sub("[-:]", "", started).replace(" ", "-")
    messages = [
        {"role": "user", "content": "/ask What does the manual say?"},
        {"role": "assistant", "content": QUOTING},
        {"role": "user", "content": "Thanks.\nThat is all."},
        {"role": "assistant", "content": "Glad to help."},
    ]
    entry = {"agent": "aider", "session_id": f"{moment}-{zlib.crc32(b'api'):08x}"}
    return [entry | {"directory": str(studio.directory), "messages": messages}]
