"""Read the store of Mistral Vibe 3: a snapshot of the history in chunks, and a journal after it."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from cly.ingest.activity.values import dig, items, word
from cly.ingest.parsing import decode_document
from cly.ingest.records import Records, batched
from cly.store.errors import ClyError
from cly.store.system.encoding import text_encoding

_FORMAT = "mistral.vibe.unified-session-store/v1"

T = TypeVar("T")
Entry = dict[str, Any]


class _Current(Struct):
    store_format: str
    generation: str = ""


class _File(Struct):
    path: str
    chunks: list[str] | None = None


class _Manifest(Struct):
    projection_state: _File
    recovery_journal_segment: _File
    runtime_state: _File


class _Identity(Struct):
    kind: str = ""


class _Runtime(Struct):
    identity: _Identity | None = None


def history(folder: str) -> Iterator[bytes]:
    """Return the history's entries as JSON Lines, and then one line about the session.

    The files themselves would make a poor copy: each turn renames them and repeats their content.
    """
    return batched(_lines(folder))


def _lines(folder: str) -> Iterator[bytes]:
    current = _document(_Current, folder, "CURRENT")
    if current.store_format != _FORMAT:
        cause = f"its format, {current.store_format}, is one that cly does not know."
        raise ClyError(cause, hint="Upgrade cly.", code="needs-export")
    generation = os.path.join(folder, "generations", os.path.basename(current.generation))
    manifest = _document(_Manifest, generation, "manifest.json")
    journal = _Journal(_document(Entry, generation, manifest.projection_state.path))
    segment = _file(os.path.join(folder, "journal"), manifest.recovery_journal_segment.path)
    damaged = list(journal.replay(segment))
    for chunk in manifest.projection_state.chunks or ():
        for entry in _document(list[Entry], os.path.join(folder, "chunks"), f"{chunk}.json"):
            yield _line(journal.entries.pop(word(entry, "id"), entry))
    yield from map(_line, journal.entries.values())
    yield from damaged
    identity = _document(_Runtime, generation, manifest.runtime_state.path).identity
    yield _line({"type": "session", "kind": identity and identity.kind, "session": journal.session})


class _Journal:
    """This is a collector of the entries that came or changed after the snapshot.

    Removed ones stay.
    """

    def __init__(self, envelope: Entry) -> None:
        self.entries: dict[str, Entry] = {}
        self.session: object = None
        self._take_state(envelope.get("snapshot"))

    def replay(self, path: Path) -> Iterator[bytes]:
        """Take in the journal's changes, and yield its damaged lines for the parser to report."""
        decoder, damaged = Records(Entry), list[int]()
        with path.open("rb") as file:
            text = io.TextIOWrapper(file, text_encoding(file.peek(4)), "replace")
            for line in text:
                is_relevant = '"projection_' in line or not line.rstrip().endswith("}")
                data = line.encode() if is_relevant else b""
                for record in decoder.decode(data, lambda at, _: damaged.append(at)):
                    self._take_state(dig(record, "payload", "snapshot"))
                    for change in items(record, "payload", "delta"):
                        self._take_state(change.get("state"))
                        self._take({"entries": change.get("entries") or [change.get("entry")]})
                if damaged and line.endswith("\n"):  # Without its end, Vibe is still writing it.
                    yield data
                damaged.clear()

    def _take_state(self, state: object) -> None:
        self.session = dig(state, "session") or self.session
        self._take(dig(state, "history"))

    def _take(self, holder: object) -> None:
        self.entries.update((word(entry, "id"), entry) for entry in items(holder, "entries"))


def _file(folder: str, name: str) -> Path:
    return Path(folder, os.path.basename(name))


def _document(shape: type[T], folder: str, name: str) -> T:
    return decode_document(_file(folder, name).read_bytes(), shape)


def _line(entry: Entry) -> bytes:
    return msgspec.json.encode(entry) + b"\n"
