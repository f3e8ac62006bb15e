"""Mistral Vibe: a folder for each session, in one of two layouts, or one file in its first."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from cly.ingest import layout
from cly.ingest.activity.values import dig, items, word
from cly.ingest.agents.vibe import unified
from cly.ingest.parsing import BaseParser, State, Time, decode_document, records
from cly.ingest.prose import paragraphs, with_images
from cly.ingest.reader import Archive, Complain, Parser, Source, SourceFile
from cly.ingest.records import NULL, count_unknown, value_of
from cly.ingest.scan import Found, Scan
from cly.store.errors import ClyError
from cly.store.system.times import stored_time

_SESSION_ID = r'"session_id"\s*:\s*"([^"\\]+)"'
_NOT_PROSE = {"reasoning", "effect", "callback", "notice", "checkpoint"}
_PATTERNS = ("logs/session/*/messages.jsonl", "logs/session/session_*.json")


class _Environment(Struct):
    working_directory: str | None = None


class _Config(Struct):
    active_model: str | None = None
    model_name: str | None = None


class _Meta(Struct, omit_defaults=True):
    """The part of `meta.json` that is kept. The rest repeats Vibe's settings, with their keys."""

    session_id: str | None = None
    parent_session_id: str | None = None
    start_time: Time = None
    end_time: Time = None
    title: str | None = None
    git_branch: str | None = None
    environment: _Environment | None = None
    config: _Config | None = None
    stats: object = None


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None


class _Session(Struct, rename="camel", gc=False):
    title: str | None = None
    parent_session_id: str | None = None


class _Entry(Struct, gc=False):
    """An entry of Vibe 3's history, or a message of the earlier versions."""

    type: str = "message"
    id: str | None = None
    message_id: str | None = None
    role: str = ""
    content: str | list[_Block] | None = None
    input_text: str | None = None
    images: list[msgspec.Raw] | None = None
    injected: bool | None = None
    context_boundary: str | None = None
    manual_shell: msgspec.Raw = NULL
    source: str | None = None
    created: Time = msgspec.field(default=None, name="createdAt")
    state: msgspec.Raw = NULL
    kind: str | None = None
    session: _Session | None = None


class _FirstLayout(Struct):
    messages: list[_Entry]
    metadata: _Meta | None = None


class VibeParser(BaseParser[State]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for entry in records(_Entry, chunk, complain):
            self._entry(entry)

    def document(self, name: str, data: bytes) -> None:
        if name == "meta.json":
            self._describe(self.details(name, data, _Meta))
            return
        whole = decode_document(data, _FirstLayout)
        self._describe(whole.metadata or _Meta())
        for entry in whole.messages:
            self._entry(entry)

    def _describe(self, meta: _Meta) -> None:
        facts, config = self.facts, meta.config or _Config()
        facts.title = meta.title or facts.title
        facts.started, facts.updated = stored_time(meta.start_time), stored_time(meta.end_time)
        facts.directory = meta.environment.working_directory if meta.environment else None
        facts.model = config.model_name or config.active_model
        facts.forked_from = None if facts.subagent_of else meta.parent_session_id
        facts.enter_branch(meta.git_branch)

    def _entry(self, entry: _Entry) -> None:
        if entry.type == "message":
            self._message_of(entry)
        elif entry.type == "effect" and b"ther" in (state := bytes(entry.state)):
            self.say(entry.id, "user", entry.created, _own_answers(value_of(msgspec.Raw(state))))
        elif entry.type == "session":
            session = entry.session or _Session()
            self.facts.title = session.title
            self.facts.subagent_of = session.parent_session_id if entry.kind == "subagent" else None
        elif entry.type not in _NOT_PROSE:
            count_unknown(self.facts, entry.type)

    def _message_of(self, entry: _Entry) -> None:
        content, identity = entry.content or "", entry.id or entry.message_id
        blocks = [_Block("text", content)] if isinstance(content, str) else content
        text = paragraphs(block.text for block in blocks if block.type == "text")
        if entry.injected or entry.context_boundary or value_of(entry.manual_shell):
            return
        if entry.role == "assistant":
            self.say(identity, "assistant", entry.created, text)
        elif entry.role == "user" and entry.source != "harness":
            images = len(entry.images or ()) + sum(block.type == "image" for block in blocks)
            self.say(identity, "user", entry.created, with_images(entry.input_text or text, images))
        elif entry.role not in ("user", "system", "tool"):
            count_unknown(self.facts, entry.role)


def _own_answers(state: object) -> str:
    """Return what the person typed into a question dialog, as opposed to what they picked."""
    output = dig(state, "output", "structured_content") or dig(state, "output")
    answers = items(output, "answers")
    return paragraphs(word(a, "answer") for a in answers if a.get("is_other") or a.get("isOther"))


class VibeReader(layout.FileReader):
    agent = "vibe"
    formats = "Journals, JSONL and JSON sessions"
    known_files: tuple[str, ...] = (
        "session_*/me*.json*",
        "session/session_*.json",
        "session_*/*/",
        "unified/*/*/",
    )
    known_files += ("unified/*/meta.json", "scheduled-loops.json", "worktrees/", "plugins/")

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        for found in layout.find(scan, store, "logs/session/unified/*/CURRENT"):
            yield _unified_source(scan, store, found)
        for found in layout.find(scan, store, *_PATTERNS):
            yield _earlier_source(scan, store, found)

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        files = []
        for file in layout.files_of(source):
            if file.name == "history.jsonl":
                history = partial(unified.history, layout.parent(source.path))
                files.append(SourceFile(file.name, produce=history, parsed=True))
            elif file.name == "meta.json" and file.path:
                kept = partial(_kept_meta, file.path)
                files.append(SourceFile(file.name, produce=kept, format="json", parsed=True))
            elif not file.name.startswith("journal/"):
                files.append(file)
        return files

    def parser(self, checkpoint: bytes | None) -> Parser:
        return VibeParser(State, checkpoint)


def _unified_source(scan: Scan, store: Path, current: Found) -> Source:
    folder = layout.parent(current[0])
    files = layout.Files().add("history.jsonl", current)
    files.add_present(scan, "meta.json", os.path.join(folder, "meta.json"))
    for journal in layout.below(scan, folder, "journal", "*.jsonl"):
        files.add(f"journal/{layout.stem(journal[0])}", journal)
    source = files.source(os.path.basename(folder), store, current[0])

    def measure() -> int:
        return sum(status.st_size for _, status in layout.below(scan, folder, "chunks", "*"))

    # Chunks never change, so only the size counts them, by which a capture plans its work.
    chunks = scan.remember(folder, source.stamp, int, measure)
    return msgspec.structs.replace(source, size=source.size + chunks)


def _earlier_source(scan: Scan, store: Path, found: Found) -> Source:
    path, files = found[0], layout.Files()
    if path.endswith(".json"):
        session_id = layout.header(scan, found, _SESSION_ID) or layout.stem(path)
        return files.add("session.json", found).source(session_id, store, path)
    folder = layout.parent(path)
    files.add("messages.jsonl", found)
    session_id = os.path.basename(folder)
    for meta in layout.below(scan, folder, "meta.json"):
        files.add("meta.json", meta)
        session_id = layout.header(scan, meta, _SESSION_ID) or session_id
    for child in layout.below(scan, folder, "agents", "*", "messages.jsonl"):
        files.add(f"subagents/{os.path.basename(layout.parent(child[0]))}.jsonl", child)
    return files.source(session_id, store, path)


def _kept_meta(path: str) -> Iterator[bytes]:
    with suppress(ClyError):  # A damaged file gives no bytes, which the parser then reports.
        yield msgspec.json.encode(decode_document(Path(path).read_bytes(), _Meta)) + b"\n"


READER = VibeReader()
