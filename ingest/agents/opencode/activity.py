"""Extract OpenCode's activity. An answer's row has its usage; one part holds a call and result."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Extractor, Memory, Result, Usage
from cly.ingest.activity.values import Tools, dig, flattened, items, number, objects, word
from cly.store.system.times import stored_time

_TOOLS = Tools(
    shells=("bash", "shell"), editors=("edit", "write", "multiedit", "patch", "apply_patch")
)


class OpenCodeExtractor(Extractor):
    main_file = "rows.jsonl"

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for line in objects(page):
            table, data = line.get("table"), dig(line, "row", "data")
            created = dig(data, "time", "created") or dig(line, "row", "time_created")
            for part in [data] if table in ("part", "session_part") else items(data, "content"):
                if dig(part, "type") == "tool":
                    yield from _tool(part, created)
            if table in ("message", "session_message") and dig(data, "tokens"):
                time = stored_time(created) or ""
                # Some versions write both kinds of row for one answer; `message` rows come first.
                if table == "message":
                    ended = stored_time(dig(data, "time", "completed")) or time
                    memory["latest"] = max(memory.get("latest", ""), ended)
                if table == "message" or time > memory.get("latest", ""):
                    yield _usage(data, time)


def _tool(part: object, created: object) -> Iterator[Event]:
    state, identity = dig(part, "state"), word(part, "callID") or word(part, "id")
    time, name = dig(state, "time", "start") or created, dig(part, "tool") or dig(part, "name")
    yield _TOOLS.call(identity, time, name, dig(state, "input"))
    if (status := word(state, "status")) in ("completed", "error"):
        text = flattened(dig(state, "output") or dig(state, "error") or dig(state, "content"))
        failed = status == "error" or bool(dig(state, "metadata", "exit"))
        subagent = word(state, "metadata", "sessionId") or word(state, "metadata", "sessionID")
        diff = word(state, "metadata", "diff") if name == "edit" else ""
        yield Result(identity, text, failed, subagent or None, diff=diff)


def _usage(data: object, time: str) -> Usage:
    tokens, model = dig(data, "tokens"), word(data, "modelID") or word(data, "model", "id")
    fresh = number(tokens, "input")
    read, written = number(tokens, "cache", "read"), number(tokens, "cache", "write")
    output = max(number(tokens, "output"), number(tokens, "total") - fresh - read - written)
    # A fork gives its copies new ids, and keeps their times.
    identity = f"{time}/{dig(data, 'time', 'completed')}/{model}"
    return Usage(identity, time or None, model, fresh, output, read, written)


EXTRACTOR = OpenCodeExtractor()
