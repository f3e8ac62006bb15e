"""Tell which records of an unknown type look like messages, and remember those."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec

from cly.ingest.agents.registry import agents, reader_for
from cly.ingest.reader import Complain, Facts, Parser, ignore_damage
from cly.ingest.records import Records
from cly.ingest.scan import Problem, unknown_data
from cly.store.caches.catalog import Catalog
from cly.store.model import Message

_NOTE = "unknown records"
_MOST_LINES = 50
_TYPE_KEYS = ("type", "kind", "role", "source")
_TEXT_KEYS = ("text", "content", "message", "prompt", "parts", "body", "answer", "reply", "input")
_SPEAKERS = r"(?i)user|human|assistant|message|prompt|reply|answer"
_SPEAKER_KEYS = (*_TYPE_KEYS, "sender", "author", "speaker")


class WatchedParser:
    """This wraps a parser, and looks at the records that the parser has counted as unknown."""

    def __init__(self, parser: Parser) -> None:
        self.facts: Facts = parser.facts
        self._message_like: list[str] = []
        self._parser = parser
        self._document: list[bytes] = []

    def feed(self, name: str, chunk: bytes, complain: Complain) -> Iterable[Message]:
        before = dict(self.facts.unknown_records)
        messages = list(self._parser.feed(name, chunk, complain))
        if name.endswith(".json"):
            self._document.append(chunk)
        self._look(before, chunk)
        return messages

    def finish(self) -> Iterable[Message]:
        before = dict(self.facts.unknown_records)
        messages = list(self._parser.finish())
        self._look(before, b"")
        return messages

    def checkpoint(self) -> bytes | None:
        return self._parser.checkpoint()

    def warnings(self, agent: str, path: str) -> list[Problem]:
        what = "has records of the unknown type {!r} that look like messages"
        return [unknown_data(agent, path, what.format(kind)) for kind in self._message_like]

    def _look(self, before: dict[str, int], chunk: bytes) -> None:
        self.facts = self._parser.facts
        if before == self.facts.unknown_records:
            return
        texts = [*chunk.split(b"\n"), b"".join(self._document)]
        for kind, count in self.facts.unknown_records.items():
            is_new = count != before.get(kind) and kind not in self._message_like
            if is_new and any(map(_is_message, _records_of(kind, texts))):
                self._message_like.append(kind)


def _records_of(kind: str, texts: list[bytes]) -> Iterator[object]:
    """Yield the objects, at any depth, that have this type."""
    decoder: Records[object] = Records(object)
    is_untyped = kind == "(no type)"
    mark = b'"' if is_untyped else msgspec.json.encode(kind)
    for text in islice(
        (each for each in texts if mark in each), None if is_untyped else _MOST_LINES
    ):
        waiting = decoder.decode(text.replace(b"\n", b" "), ignore_damage)
        while waiting:
            value = waiting.pop()
            if isinstance(value, list):
                waiting += value
            elif isinstance(value, dict) and is_untyped:
                yield from [] if "type" in value else [value]
            elif isinstance(value, dict):
                waiting += value.values()
                yield from [value] if kind in value.values() else []


def _is_message(
    value: object, has_speaker: bool = False, is_text: bool = False, depth: int = 5
) -> bool:
    """Return whether a record has a sentence where messages keep one, or a speaker and a word."""
    if isinstance(value, str):
        return is_text and len(value.split(None, 2)) > (0 if has_speaker else 2)
    if isinstance(value, list) and depth:
        return any(_is_message(each, has_speaker, is_text, depth - 1) for each in value)
    if not isinstance(value, dict) or not depth:
        return False
    names = " ".join(name for key in _SPEAKER_KEYS if isinstance(name := value.get(key), str))
    has_speaker = has_speaker or bool(re.search(_SPEAKERS, names))
    return any(
        _is_message(each, has_speaker, key in _TEXT_KEYS, depth - 1) for key, each in value.items()
    )


def remembered_warnings(catalog: Catalog) -> list[Problem]:
    """Return the warnings of earlier captures about records that the readers still do not know."""
    kept = msgspec.json.decode(catalog.note(_NOTE) or "[]", type=list[tuple[int, Problem]])
    known = agents() if kept else []
    return [p for version, p in kept if p.agent in known and reader_for(p.agent).version == version]


def remember_warnings(catalog: Catalog, warnings: Iterable[Problem]) -> None:
    """Keep one warning for each cause, until its agent's reader has another version."""
    kept = {(p.agent, p.cause): p for p in (*warnings, *remembered_warnings(catalog))}
    note = [(reader_for(problem.agent).version, problem) for problem in kept.values()]
    catalog.set_note(_NOTE, msgspec.json.encode(note).decode())
