"""Kimi Code: two turns, the first with reasoning and a tool call."""

PACKAGES = "npm @moonshot-ai/kimi-code"
KEEP = [".kimi-code/sessions/*/*/state.json", ".kimi-code/sessions/*/*/agents/*/wire.jsonl"]

TURNS = {
    "What happens to the sixth request?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say It waits for up to thirty seconds.]]"
    ),
    "And after that?": "[[say It fails with a timeout.]]",
}


def record(studio):
    return [studio.converse("kimi", TURNS)]
