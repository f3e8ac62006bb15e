"""Extract Claude Code's activity. Each record is one block, and repeats its answer's usage."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from cly.ingest.activity.extractor import (
    Call,
    Effect,
    Event,
    Extractor,
    Memory,
    Part,
    Result,
    Usage,
)
from cly.ingest.activity.values import Tools, dig, flattened, items, number, word
from cly.ingest.reader import ignore_damage
from cly.ingest.records import Records
from cly.store.model import NativeFile
from cly.store.system.times import stored_time

_TOOLS = Tools(
    shells=("bash", "powershell"),
    editors=("edit", "write", "multiedit", "notebookedit"),
    pollers=("bashoutput", "taskoutput"),
)
_OUTPUTS = "tool-results/"


class _Detail(Struct, rename="camel", gc=False):
    agent_id: Any = None
    git_operation: Any = None
    structured_patch: Any = None


class _Progress(Struct, gc=False):
    message: Any = None


class _Record(Struct, rename="camel", gc=False):
    type: Any = None
    uuid: Any = None
    timestamp: Any = None
    cwd: Any = None
    request_id: Any = None
    message: Any = None
    data: _Progress | str | list[Any] | None = None
    tool_use_result: _Detail | str | list[Any] | None = None


_RECORDS = Records(_Record)


class ClaudeExtractor(Extractor):
    main_file = "transcript.jsonl"

    def part(self, file: NativeFile) -> Part | None:
        if file.name.startswith(_OUTPUTS):
            return "output" if file.name.endswith(".txt") else None
        if re.fullmatch(r"(.*/)?agent-[^/]*\.jsonl", file.name):
            return "subagent"
        return "main" if file.name == self.main_file else None

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for record in _RECORDS.decode(page, ignore_damage):
            if record.type == "assistant":
                yield from _answer(record, memory)
            elif record.type == "progress" and isinstance(record.data, _Progress):
                # Some versions copy a subagent's records here, and its own file may be lost.
                answer = record.data.message
                time = dig(answer, "timestamp") or record.timestamp
                yield Effect(relayed=tuple(_calls(dig(answer, "message"), time, record)))
            elif record.type == "user":
                blocks = items(record.message, "content")
                is_result = any(block.get("type") == "tool_result" for block in blocks)
                memory["since"] = "result" if is_result else "prompt"
                yield from _results(record)


def _calls(message: object, time: object, record: _Record) -> Iterator[Call]:
    for block in items(message, "content"):
        if block.get("type") in ("tool_use", "server_tool_use"):
            named = (block.get("id"), time, block.get("name"))
            yield _TOOLS.call(*named, block.get("input"), word(record.cwd))


def _answer(record: _Record, memory: Memory) -> Iterator[Event]:
    message = record.message
    yield from _calls(message, record.timestamp, record)
    if usage := dig(message, "usage"):
        request, time = _request(record, usage, memory), stored_time(record.timestamp)
        yield _usage(request, time, word(message, "model"), usage)
        # The totals leave out what an advisor or a compaction used on the way.
        for number_in_request, step in enumerate(items(usage, "iterations")):
            if word(step, "type") in ("advisor_message", "compaction"):
                model = word(step, "model") or word(message, "model")
                yield _usage(f"{request}/{number_in_request}", time, model, step)


def _request(record: _Record, usage: object, memory: Memory) -> str:
    """Return an id for the request that a record answers. A gateway may give all the same id."""
    identity = word(record.message, "id")
    if not identity:
        return word(record.uuid)
    if word(record.request_id):
        return f"{identity}/{record.request_id}"
    counts = _usage("", None, "", usage)
    sent = str(counts.input + counts.cache_read + counts.cache_write)
    # Results can stand between the records of one answer, but a new request sends more.
    since = memory.pop("since", "")
    is_new = since == "prompt" or (since == "result" and memory.get("sent") not in ("0", sent))
    if is_new or memory.get("message") != identity:
        memory |= {"message": identity, "request": f"{identity}/{record.timestamp}/{sent}"}
    memory["sent"] = sent
    return memory["request"]


def _usage(identity: str, time: str | None, model: str, usage: object) -> Usage:
    return Usage(
        identity,
        time,
        model,
        number(usage, "input_tokens"),
        number(usage, "output_tokens"),
        number(usage, "cache_read_input_tokens"),
        number(usage, "cache_creation_input_tokens"),
        number(usage, "cache_creation", "ephemeral_1h_input_tokens"),
    )


def _results(record: _Record) -> Iterator[Event]:
    detail = record.tool_use_result if isinstance(record.tool_use_result, _Detail) else _Detail()
    for block in items(record.message, "content"):
        if block.get("type") == "tool_result":
            text = flattened(block.get("content"))
            is_cut = text.startswith("<persisted-output>")
            saved = re.search(r"tool-results[/\\]([\w.-]+\.txt)", text[:2000]) if is_cut else None
            yield Result(
                word(block, "tool_use_id"),
                text,
                block.get("is_error") is True,
                word(detail.agent_id) or None,
                _OUTPUTS + saved[1] if saved else None,
                _diff(detail),
            )
    if commit := word(detail.git_operation, "commit", "sha"):
        yield Effect(commits=(commit,), time=stored_time(record.timestamp))


def _diff(detail: _Detail) -> str:
    """Return the whole lines that an edit changed. Its arguments may hold more, or only parts."""
    hunks = (dig(hunk, "lines") for hunk in items(detail.structured_patch))
    lines = (line for hunk in hunks if isinstance(hunk, list) for line in ("@@", *hunk))
    return "\n".join(map(word, lines))


EXTRACTOR = ClaudeExtractor()
