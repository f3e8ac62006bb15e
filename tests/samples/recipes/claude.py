"""Claude Code: two turns, each with a tool call, the first with reasoning."""

PACKAGES = "npm @anthropic-ai/claude-code"
KEEP = [".claude/projects/**/*"]

TURNS = {
    "Why does the connection pool run dry at checkout?": (
        "[[think Start with the configured size.]]"
        "[[say Let me look at the pool settings.]][[run cat db.py]]"
        "[[say The pool holds five connections, and checkout runs eight queries at once. "
        "The other three wait for `POOL_TIMEOUT` and then fail.]]"
    ),
    "Raise it to twelve, please.": (
        "[[run sed -i 's/POOL_SIZE = 5/POOL_SIZE = 12/' db.py]]"
        "[[say Done:\n\n```python\nPOOL_SIZE = 12\n```\n\n"
        "With four workers that is 48 connections, under the server's limit of 100.]]"
    ),
}


def record(studio):
    return [studio.converse("claude", TURNS)]
