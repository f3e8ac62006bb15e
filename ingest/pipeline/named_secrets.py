"""Carry a session's named secrets from one capture to the next without storing them.

The cursor keeps only where in the source each was named, and the next capture reads that again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from cly.ingest.pipeline.chunks import Chunks, Position
from cly.ingest.pipeline.jobs import FileCursor
from cly.ingest.reader import SourceFile
from cly.ingest.redaction import Redactor
from cly.ingest.redaction.named_values import REPEATED, NamedValues
from cly.store.errors import ClyError


class NamedSecrets:
    def __init__(self, redactor: Redactor, values: NamedValues) -> None:
        self._redactor, self._values = redactor, values
        self._by_file: dict[str, set[bytes]] = defaultdict(set)
        self._known = len(values.values)

    def recall(self, files: Sequence[SourceFile], read: Mapping[str, FileCursor]) -> None:
        """Learn again what earlier captures learned."""
        for file in files:
            cursor = read.get(file.name)
            if cursor and cursor.naming:
                # Only a log can be read from the middle.
                for offset, size in cursor.naming if cursor.position.offset else [(0, 0)]:
                    for chunk in _chunks(file, offset, size):
                        self._redact(file, chunk, {})
                self._by_file[file.name] = set(self._values.take_named())
        self._known = len(self._values.values)

    def redact(
        self, file: SourceFile, chunk: bytes, offset: int, state: FileCursor, counts: dict[str, int]
    ) -> bytes:
        """Redact a chunk, and note in `state` each place that names a value new to the file."""
        if not state.naming:
            self._by_file.pop(file.name, None)  # The file is being read from its start.
        clean = self._redact(file, chunk, counts)
        named, known = self._values.take_named(), self._by_file[file.name]
        places = {_place(chunk, text) for value, text in named.items() if value not in known}
        state.naming += tuple((offset + start, size) for start, size in sorted(places))
        known.update(named)
        return clean

    def were_missed(self, files: Sequence[SourceFile], read: Mapping[str, FileCursor]) -> bool:
        """Return whether a value stood bare in what was read before its name was."""
        if len(self._values.values) == self._known:
            return False
        for file in files:
            if cursor := read.get(file.name):
                counts: dict[str, int] = {}
                for chunk in _chunks(file, 0, cursor.position.offset):
                    if self._values.occur_in(chunk):
                        self._redact(file, chunk, counts)
                if counts.get(REPEATED, 0) > cursor.redactions.get(REPEATED, 0):
                    return True
        return False

    def _redact(self, file: SourceFile, chunk: bytes, counts: dict[str, int]) -> bytes:
        redact = self._redactor.plain if file.format == "text" else self._redactor.json
        return redact(chunk, counts, self._values)


def _place(chunk: bytes, text: bytes | None) -> tuple[int, int]:
    """Return the start and size of a text, or of the whole chunk if it does not stand there."""
    start = chunk.find(text) if text else -1
    return (start, len(text)) if text and start >= 0 else (0, len(chunk))


def _chunks(file: SourceFile, offset: int, size: int) -> Iterator[bytes]:
    """Yield `size` bytes, or with 0 all. The capture itself reports what is unreadable."""
    with suppress(OSError, ClyError):
        chunks = Chunks(file, Position(offset=offset), lambda _: None, size)
        for chunk in chunks:
            yield chunk[: offset + size - chunks.offset] if size else chunk
