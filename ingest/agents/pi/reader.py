"""pi: a header and then a tree of entries, one JSONL file a session."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from cly.ingest import layout
from cly.ingest.parsing import BaseParser, Content, State, Time, records, texts
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import count_unknown
from cly.ingest.scan import Scan
from cly.store.system.times import stored_time

_HEADER_ID = r'\A\W*\{(?=[^\n]*"type"\s*:\s*"session")[^\n]*?"id"\s*:\s*"([^"\\]+)"'
_NOT_PROSE = frozenset(
    {
        "model_change", "thinking_level_change", "compaction", "branch_summary", "custom",
        "custom_message", "label",
    }
)  # fmt: skip


class _Body(Struct, gc=False):
    role: str = ""
    content: Content = None
    model: str | None = None


class _Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: Time = None
    message: _Body | None = None
    cwd: str | None = None
    name: str | None = None
    parent_session: str | None = None


class PiParser(BaseParser[State]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        facts = self.facts
        for entry in records(_Entry, chunk, complain):
            if body := entry.message:
                if body.role == "user":
                    typed = _as_typed("\n\n".join(texts(body.content)))
                    self.say(entry.id, "user", entry.timestamp, typed)
                elif body.role == "assistant":
                    facts.model = body.model or facts.model
                    said = "\n\n".join(texts(body.content))
                    self.say(entry.id, "assistant", entry.timestamp, said)
            elif entry.type == "session":
                facts.directory, facts.started = entry.cwd, stored_time(entry.timestamp)
                facts.forked_from = _id_in_name(entry.parent_session or "") or None
            elif entry.type == "session_info":
                facts.title = entry.name or None
            elif entry.type not in _NOT_PROSE:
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
    formats = "JSONL sessions"

    def stores(self, env: Mapping[str, str]) -> Sequence[Path]:
        usual = layout.chosen(env, self.variable) or layout.home(env) / ".pi/agent"
        sessions = layout.chosen(env, "PI_CODING_AGENT_SESSION_DIR")
        return [usual, sessions] if sessions else [usual]

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = store / "agent" if (store / "agent/sessions").is_dir() else store
        for found in layout.find(scan, top, "sessions/*/*.jsonl", "sessions/*.jsonl"):
            path = found[0]
            if session_id := layout.header(scan, found, _HEADER_ID) or _id_in_name(path):
                yield layout.Files().add("session.jsonl", found).source(session_id, store, path)
            elif found[1].st_size:
                scan.needs_export(path, "it does not start with a pi session header")

    def parser(self, checkpoint: bytes | None) -> Parser:
        return PiParser(State, checkpoint)


READER = PiReader()
