"""Muse Code: one event log a session, in folders by date."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct, field

from cly.ingest import layout
from cly.ingest.parsing import BaseParser, State, Time, records
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import count_unknown, text_of
from cly.ingest.scan import Found, Scan
from cly.store.system.times import stored_time

_FOLDER_DEPTH = 4  # YYYY/MM/DD/ID


class _Event(Struct, gc=False):
    """One event of a log.

    Some eighty kinds of event share these names, so their values can be anything.
    """

    kind: object = None
    prompt: object = None
    text: object = None
    body: object = None
    model: object = None
    source: object = None
    payload: object = None


class _Metadata(Struct, gc=False):
    workspace_root: object = None
    model_id: object = None


class _Payload(Struct, gc=False):
    kind: object = None
    event: _Event | str | None = None
    record: _Metadata | str | None = None


class _Stream(Struct, gc=False):
    id: str | None = None


class _Child(Struct, gc=False):
    record_json: str = ""


class _Record(Struct, gc=False):
    id: str | None = None
    recorded_at: Time = None
    payload_type: str = ""
    stream: _Stream = field(default_factory=_Stream)
    payload: _Payload = field(default_factory=_Payload)
    children: list[_Child] = []  # records that were written as one transaction
    omitted_record: object = None


class _State(State):
    stream: str | None = None  # subagents' runs are in the same log, on streams of their own


class MuseParser(BaseParser[_State]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for record in records(_Record, chunk, complain):
            for child in record.children:
                for inner in records(_Record, child.record_json.encode(), self._damaged_child):
                    self._record(inner)
            if record.payload_type:
                self._record(record)
            elif not record.children and record.omitted_record is None:
                count_unknown(self.facts, "")

    def _damaged_child(self, _index: int, _cause: str) -> None:
        count_unknown(self.facts, "unreadable child record")

    def _record(self, record: _Record) -> None:
        payload, state = record.payload, self.state
        state.stream = state.stream or record.stream.id
        if record.stream.id not in (None, state.stream):
            return
        if record.payload_type == "runtime.session.metadata":
            if isinstance(payload.record, _Metadata):
                self.facts.directory = self.facts.directory or text_of(
                    payload.record.workspace_root
                )
                self.facts.model = text_of(payload.record.model_id) or self.facts.model
        elif (
            record.payload_type == "runtime.session"
            and payload.kind in (None, "run")
            and isinstance(payload.event, _Event)
        ):
            identity = record.id and f"{record.id}@{stored_time(record.recorded_at)}"
            self._event(payload.event, identity, record.recorded_at)

    def _event(self, event: _Event, identity: str | None, time: Time) -> None:
        if event.kind == "started":
            self.hold(identity, "user", time, text_of(event.prompt) or "")
        elif event.kind == "user_prompt_display":  # the prompt as typed, where that differs
            if shown := text_of(event.text) or text_of(event.prompt):
                held, self.state.held = self.state.held, None
                self.say(held.id if held else identity, "user", held.time if held else time, shown)
        elif event.kind == "assistant_message_committed":
            self.say(identity, "assistant", time, text_of(event.text))
        elif event.kind == "inbox_item_queued" and _field(event.source, "source") == "user_steer":
            self.say(identity, "user", time, _field(event.payload, "prompt") or text_of(event.body))
        elif event.kind == "model_completed":
            self.facts.model = text_of(event.model) or self.facts.model
        elif event.kind == "terminal":
            self.release()


def _field(value: object, key: str) -> str | None:
    return text_of(value.get(key)) if isinstance(value, dict) else None


class MuseReader(layout.FileReader):
    agent = "muse"
    formats = "JSONL event logs"
    known_files = ("session.jsonl", "subagent/")

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = store / "sessions" if (store / "sessions").is_dir() else store
        logs = list(_logs(scan, str(top), _FOLDER_DEPTH)) if top.is_dir() else scan.walk(top)
        for found in logs:
            folder = layout.parent(found[0])
            files = layout.Files().add("session.jsonl", found)
            files.add_folder(scan, "subagents", os.path.join(folder, "subagent"))
            yield files.source(os.path.basename(folder), store, found[0])
        if not logs and top != store and next(scan.walk(top), None):
            scan.needs_export(top, "it holds no session.jsonl")

    def parser(self, checkpoint: bytes | None) -> Parser:
        return MuseParser(_State, checkpoint)


def _logs(scan: Scan, folder: str, depth: int) -> Iterator[Found]:
    """Yield the topmost logs. Those below them are subagents'."""
    if own := list(layout.below(scan, folder, "session.jsonl")):
        yield from own
    elif depth:
        for name in layout.names(scan, folder):
            if not name.startswith("."):
                yield from _logs(scan, os.path.join(folder, name), depth - 1)


READER = MuseReader()
