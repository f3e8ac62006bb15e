"""Codex: two turns, the first with reasoning and a tool call."""

PACKAGES = "npm @openai/codex"
KEEP = [".codex/sessions/**/*.jsonl", ".codex/session_index.jsonl"]

TURNS = {
    "How long does a request wait for a free connection?": (
        "[[think The timeout should be beside the pool size.]]"
        "[[say I'll check the pool settings.]][[run grep TIMEOUT db.py]]"
        "[[say Thirty seconds, set by `POOL_TIMEOUT` in db.py.]]"
    ),
    "Is that too long behind the load balancer?": (
        "[[say Yes, if the balancer gives up first. Five seconds makes an exhausted "
        "connection pool fail fast and show up in the logs.]]"
    ),
}


def record(studio):
    return [studio.converse("codex", TURNS)]
