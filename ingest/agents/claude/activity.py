"""Claude Code: one content block a record, each repeating the usage of its whole answer."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from cly.ingest.activity.extractor import Effect, Event, Extractor, Memory, Part, Result, Usage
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


class _Record(Struct, rename="camel", gc=False):
    type: Any = None
    uuid: Any = None
    timestamp: Any = None
    cwd: Any = None
    message: Any = None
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
                yield from _answer(record)
            elif record.type == "user":
                yield from _results(record)


def _answer(record: _Record) -> Iterator[Event]:
    message = record.message
    for block in items(message, "content"):
        if block.get("type") in ("tool_use", "server_tool_use"):
            named = (block.get("id"), record.timestamp, block.get("name"))
            yield _TOOLS.call(*named, block.get("input"), word(record.cwd))
    if usage := dig(message, "usage"):
        yield Usage(
            word(message, "id") or word(record.uuid),
            stored_time(record.timestamp),
            word(message, "model"),
            number(usage, "input_tokens"),
            number(usage, "output_tokens"),
            number(usage, "cache_read_input_tokens"),
            number(usage, "cache_creation_input_tokens"),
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
            )
    if commit := word(detail.git_operation, "commit", "sha"):
        yield Effect(commits=(commit,))


EXTRACTOR = ClaudeExtractor()
