"""Extract Mistral Vibe's activity. Calls are entries; only a whole session counts tokens."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cly.ingest.activity.extractor import Event, Extractor, Memory, Part, Result
from cly.ingest.activity.values import (
    Tools,
    dig,
    flattened,
    gross_usage,
    items,
    number,
    objects,
    word,
)
from cly.ingest.parsing import decode_document
from cly.store.errors import ClyError
from cly.store.model import NativeFile

_EDITORS = ("write_file", "search_replace", "edit")
_TOOLS = Tools(
    shells=("bash", "file_system.bash"),
    editors=(*_EDITORS, *(f"file_system.{name}" for name in _EDITORS)),
)
_UNFINISHED = ("pending", "running", "blocked")


class VibeExtractor(Extractor):
    main_file = "messages.jsonl"

    def part(self, file: NativeFile) -> Part | None:
        return "main" if file.parsed else super().part(file)

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        if not name.endswith(".json"):
            for entry in objects(page):
                yield from _entry(entry)
            return
        with suppress(ClyError):
            document = decode_document(page, dict[str, Any])
            for message in items(document, "messages"):
                yield from _entry(message)
            meta = document.get("metadata") or document
            keys = ("prompt", "completion", "cached")
            counts = [number(meta, "stats", f"session_{key}_tokens") for key in keys]
            model = word(meta, "config", "active_model")
            yield gross_usage(word(meta, "session_id"), dig(meta, "end_time"), model, *counts)


def _entry(entry: dict[str, Any]) -> Iterator[Event]:
    if entry.get("type") == "effect":
        yield from _effect(entry)
    elif session := entry.get("session"):
        keys = ("inputTokens", "outputTokens", "cachedInputTokens")
        counts = [number(session, "tokenUsage", key) for key in keys]
        yield gross_usage(word(session, "id"), dig(session, "updatedAt"), "", *counts)
    elif entry.get("role") == "tool":
        text = flattened(entry.get("content"))
        yield Result(word(entry, "tool_call_id"), text, text.startswith("<tool_error>"))
    for call in items(entry, "tool_calls"):
        function = call.get("function")
        yield _TOOLS.call(call.get("id"), None, dig(function, "name"), dig(function, "arguments"))


def _effect(entry: dict[str, Any]) -> Iterator[Event]:
    identity, detail, state = word(entry, "id"), entry.get("detail"), entry.get("state")
    yield _TOOLS.call(
        identity, entry.get("createdAt"), dig(detail, "toolName"), dig(detail, "input")
    )
    if (status := word(state, "status")) not in _UNFINISHED:
        output = dig(state, "output", "structured_content") or dig(state, "output", "content")
        printed = word(state, "outputText") or word(output, "stdout") + word(output, "stderr")
        failed = status != "completed" or bool(dig(output, "returncode"))
        yield Result(identity, printed or flattened(output or dig(state, "error")), failed)


EXTRACTOR = VibeExtractor()
