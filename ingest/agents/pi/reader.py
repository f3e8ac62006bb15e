"""pi: a header and then a tree of entries, one JSONL file a session."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from cly.ingest import layout
from cly.ingest.parsing import BaseParser, Content, State, Time, images_in, records, texts
from cly.ingest.prose import with_images
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import NULL, count_unknown
from cly.ingest.scan import Found, Scan
from cly.store.system.times import stored_time

S = TypeVar("S", bound=State)

# Oh My Pi writes a line with the title before the header.
HEADER_ID = (
    r'\A(?:\W*\{"type":\s*"title"[^\n]*\n)?'
    r'\W*\{(?=[^\n]*"type"\s*:\s*"session")[^\n]*?"id"\s*:\s*"([^"\\]+)"'
)
_OTHER_ROLES = frozenset(
    {
        "toolResult", "bashExecution", "pythonExecution", "custom", "hookMessage", "system",
        "developer", "branchSummary", "compactionSummary", "fileMention",
    }
)  # fmt: skip


class Body(Struct, rename="camel", gc=False):
    """A message, with the fields that pi's relatives add."""

    role: str = ""
    content: Content = None
    model: str | None = None
    synthetic: bool | None = None
    attribution: str | None = None
    provenance: object = None
    tool_name: str | None = None
    details: msgspec.Raw = NULL


class Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: Time = None
    message: Body | None = None
    cwd: str | None = None
    name: str | None = None
    title: str | None = None
    parent_session: str | None = None
    custom_type: str | None = None
    attribution: str | None = None
    details: msgspec.Raw = NULL


class PiParser(BaseParser[S]):
    """The parser of pi's sessions.

    Its relatives override `prompt`, `answer`, `result` and `other`.
    """

    not_prose = frozenset(
        {
            "model_change", "thinking_level_change", "compaction", "branch_summary", "custom",
            "custom_message", "label", "usage", "context_edit",
        }
    )  # fmt: skip

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        facts = self.facts
        for entry in records(Entry, chunk, complain):
            body = entry.message
            if not body:
                self.other(entry)
            elif body.role == "user":
                typed = self.prompt(body, "\n\n".join(texts(body.content)))
                if typed is not None:
                    typed = with_images(typed, images_in(body.content))
                    self.say(entry.id, "user", entry.timestamp, typed)
            elif body.role == "assistant":
                said = self.answer(body, "\n\n".join(texts(body.content)))
                self.say(entry.id, "assistant", entry.timestamp, said)
            elif body.role in _OTHER_ROLES:
                self.say(entry.id, "user", entry.timestamp, self.result(body))
            else:
                count_unknown(facts, body.role)

    def prompt(self, body: Body, text: str) -> str | None:
        """Return what was typed, or None if no person wrote this message."""
        return _as_typed(text)

    def answer(self, body: Body, text: str) -> str:
        """Return what the assistant said."""
        self.facts.model = body.model or self.facts.model
        return text

    def result(self, body: Body) -> str:
        """Return what the person typed into a tool's dialog."""
        return ""

    def other(self, entry: Entry) -> None:
        """Take an entry that is no message."""
        facts = self.facts
        if entry.type == "session":
            facts.directory, facts.started = entry.cwd, stored_time(entry.timestamp)
            facts.forked_from = _id_in_name(entry.parent_session or "") or None
        elif entry.type == "session_info":
            facts.title = entry.name or None
        elif entry.type not in self.not_prose:
            count_unknown(facts, entry.type)


def _as_typed(text: str) -> str:
    """Undo the expansion of `/skill:NAME` and of `@FILE` arguments."""
    if not text.startswith("<"):
        return text
    if skill := re.match(r'<skill name="([^"]+)" location="[^"]+">\n', text):
        _, closed, request = text.partition("\n</skill>")
        return f"/skill:{skill[1]} {request.strip()}" if closed else text
    mentions, position = [], 0
    attached = re.compile(r'<file name="((?:/|[A-Za-z]:\\)[^"]*)">.*?</file>\n', re.DOTALL)
    while file := attached.match(text, position):
        mentions.append(f"@{file[1]}")
        position = file.end()
    return " ".join([*mentions, text[position:]])


def _id_in_name(path: str) -> str:
    return layout.stem(path.replace("\\", "/")).partition("_")[2]


class PiReader(layout.FileReader):
    agent = "pi"
    version = 2
    formats = "JSONL sessions"
    known_files: Sequence[str] = (
        "sessions/*/*.jsonl",
        "sessions/*.jsonl",
        "extensions/",
        "skills/",
        "git/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = store / "agent" if (store / "agent/sessions").is_dir() else store
        for found in layout.find(scan, top, "sessions/*/*.jsonl", "sessions/*.jsonl"):
            path = found[0]
            if session_id := layout.header(scan, found, HEADER_ID) or _id_in_name(path):
                yield self.files_for(scan, found).source(session_id, store, path)
            elif found[1].st_size:
                scan.needs_export(path, "it does not start with a pi session header")

    def files_for(self, scan: Scan, log: Found) -> layout.Files:
        return layout.Files().add("session.jsonl", log)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return PiParser(State, checkpoint)


READER = PiReader()
