"""Qwen Code: two turns, the first with reasoning and a tool call."""

PACKAGES = "npm @qwen-code/qwen-code"
KEEP = [".qwen/projects/*/chats/*.jsonl"]

TURNS = {
    "Where is the timeout configured?": (
        "[[think The settings are in db.py.]][[say Let me read the settings.]][[run cat db.py]]"
        "[[say In db.py, as `POOL_TIMEOUT`.]]"
    ),
    "它的单位是什么？": "[[say 单位是秒。]]",
}


def record(studio):
    return [studio.converse("qwen", TURNS)]
