"""Write a session of OpenCode 1 as rows of OpenCode 2, which migrates a database only once."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from cly.ingest.activity.values import dig, flattened, number, word
from cly.restore.agents.opencode.rows import Row, json_object, times_of

_RENAMED_TOOLS = {"bash": "shell", "task": "subagent", "apply_patch": "patch"}


def in_version_2(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows that OpenCode 2 needs: the session's own, or else ones made from the older."""
    message: Row | None = None
    parts: list[dict[str, Any]] = []
    is_version_2, seq = False, 0
    for row in rows:
        is_version_2 |= row.table == "session_v2"
        if is_version_2:
            yield from [row] if row.table not in ("session", "message", "part", "todo") else []
        elif row.table == "part":
            parts.append(json_object(row.values.get("data")))
        else:
            if message and (converted := _message(message, parts, seq)):
                yield converted
                seq += 1
            message, parts = row if row.table == "message" else None, []
            if row.table == "session":
                yield Row("session_v2", row.values | {"permission": None})


def _message(row: Row, parts: list[dict[str, Any]], seq: int) -> Row | None:
    """Return a prompt or an answer. A summary is left out, so the whole history counts again."""
    old, times = json_object(row.values.get("data")), times_of(row.values)
    created = times["time_created"]
    parts = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
    if old.get("role") == "user":
        text = "\n\n".join(word(part, "text") for part in parts if part.get("type") == "text")
        files = [file for part in parts if (file := _image(part))]
        if not text and not files:
            return None
        data = {"text": text, "files": files, "time": {"created": created}}
    elif old.get("role") == "assistant" and old.get("summary") is not True:
        model = {"id": word(old, "modelID"), "providerID": word(old, "providerID")}
        content = [block for part in parts if (block := _block(part, created))]
        data = {"agent": word(old, "agent") or "build", "model": model, "content": content}
        data["time"] = {"created": created, "completed": dig(old, "time", "completed") or created}
        data["tokens"] = _tokens(old.get("tokens"))
    else:
        return None
    keys = {"id": row.values.get("id"), "type": word(old, "role"), "seq": seq}
    return Row("session_message", times | keys | {"data": json.dumps(data, ensure_ascii=False)})


def _image(part: dict[str, Any]) -> dict[str, object] | None:
    mime, data = word(part, "mime"), word(part, "url").partition(";base64,")[2]
    is_image = part.get("type") == "file" and mime.startswith("image/") and data
    return {"data": data, "mime": mime, "source": {"type": "inline"}} if is_image else None


def _block(part: dict[str, Any], created: object) -> dict[str, object] | None:
    if part.get("type") in ("text", "reasoning"):
        return {"type": part["type"], "text": word(part, "text")}
    if part.get("type") != "tool":
        return None
    old, tool = part.get("state"), word(part, "tool")
    state = {
        key: value if isinstance(value := dig(old, key), dict) else {}
        for key in ("input", "metadata")
    }
    outcome: dict[str, object]
    if word(old, "status") == "completed":
        output = {"type": "text", "text": flattened(dig(old, "output"))}
        outcome = {"status": "completed", "content": [output]}
    else:
        error = {"type": "tool.execution", "message": word(old, "error") or "Interrupted"}
        outcome = {"status": "error", "error": error}
    named = {"id": word(part, "callID"), "name": _RENAMED_TOOLS.get(tool, tool)}
    return {"type": "tool", **named, "state": state | outcome, "time": {"created": created}}


def _tokens(old: object) -> dict[str, object]:
    cache = {key: number(old, "cache", key) for key in ("read", "write")}
    return {key: number(old, key) for key in ("input", "output", "reasoning")} | {"cache": cache}
