"""Extract Copilot Chat's activity. Calls are parts of a response; each request counts tokens."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from cly.ingest.activity.extractor import Effect, Event, Extractor, Memory, Part, Result, Usage
from cly.ingest.activity.values import Tools, decoded, dig, items, number, objects, word
from cly.ingest.parsing import decode_document
from cly.ingest.prose import dictionaries
from cly.store.errors import ClyError
from cly.store.model import NativeFile
from cly.store.system.times import stored_time

_TOOLS = Tools(shells=("run_in_terminal", "copilot_runinterminal"), editors=())
_OUTPUT_COUNTS = ("completionTokens", "outputTokens")
_DENIED = (0, 5)  # the kinds of confirmation for a call that was refused or skipped


class CopilotChatExtractor(Extractor):
    main_file = "chat.jsonl"

    def part(self, file: NativeFile) -> Part | None:
        return "main" if file.name.startswith("chat.") else None

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        changes = objects(page) if name == self.main_file else []
        if name != self.main_file:
            with suppress(ClyError):
                changes = [{"kind": 0, "v": decode_document(page, dict[str, Any])}]
        for change in changes:
            for place, request in _changed_requests(change, memory):
                for part in items(request, "response"):
                    yield from _part(part)
                yield _usage(place, request, memory)


def _changed_requests(
    change: dict[str, Any], memory: Memory
) -> list[tuple[object, dict[str, Any]]]:
    """Return the place of each request that a line changes, with the fields that it sets."""
    value = change.get("v")
    match change.get("k"):
        case None:
            first, requests = 0, list(items(value, "requests"))
        case ["requests"]:
            cut = change.get("i", 0 if change.get("kind") == 1 else None)
            first = cut if isinstance(cut, int) else int(memory.get("requests", 0))
            requests = dictionaries(value)
        case ["requests", place]:
            return [(place, request) for request in dictionaries([value])]
        case ["requests", place, str(field)]:
            return [(place, {field: value})]
        case _:
            return []
    memory["requests"] = str(first + len(requests))
    return list(enumerate(requests, first))


def _part(part: dict[str, Any]) -> Iterator[Event]:
    path = word(part, "uri", "fsPath") or word(part, "uri", "path")
    if path and part.get("kind") in ("textEditGroup", "notebookEditGroup"):
        yield Effect(edits=(path,))
    if part.get("kind") != "toolInvocationSerialized":
        return
    identity, own, details = (
        word(part, "toolCallId"),
        part.get("toolSpecificData"),
        part.get("resultDetails"),
    )
    versions = (word(own, "commandLine", key) for key in ("userEdited", "original"))
    command = next(filter(None, versions), word(own, "command"))
    shown = word(part, "invocationMessage") or word(part, "invocationMessage", "value")
    arguments = dig(own, "rawInput") or decoded(dig(details, "input")) or {"description": shown}
    yield _TOOLS.call(
        identity, None, part.get("toolId"), {"command": command} if command else arguments
    )
    printed = word(own, "terminalCommandOutput", "text") or word(details, "output")
    text = printed or "\n".join(word(block, "value") for block in items(details, "output"))
    is_denied = part.get("isConfirmed") is False or dig(part, "isConfirmed", "type") in _DENIED
    failed = bool(
        is_denied or dig(details, "isError") or dig(own, "terminalCommandState", "exitCode")
    )
    if text or failed:  # A call is written again when its result has come.
        yield Result(identity, text, failed)


def _usage(place: object, request: dict[str, Any], memory: Memory) -> Usage:
    """Return a request's usage so far. Its fields may have come on several lines."""
    key = f"request {place}"
    if word(request, "requestId") or key not in memory:
        time, model = stored_time(request.get("timestamp")), word(request, "modelId")
        usage = Usage(word(request, "requestId"), time, model.removeprefix("copilot/"), 0, 0)
    else:
        usage = msgspec.json.decode(memory[key], type=Usage)
    counted = (request, dig(request, "result", "usage"), dig(request, "result", "metadata"))
    inputs = [number(each, "promptTokens") for each in counted]
    outputs = [number(each, name) for each in counted for name in _OUTPUT_COUNTS]
    usage = replace(usage, input=max(usage.input, *inputs), output=max(usage.output, *outputs))
    memory[key] = msgspec.json.encode(usage).decode()
    return usage


EXTRACTOR = CopilotChatExtractor()
