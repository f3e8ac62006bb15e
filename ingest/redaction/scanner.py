"""Pick out, in one pass over raw bytes, the few lines on which a secret is possible."""

import threading
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cly.ingest.redaction.rule import compiled

# Hyperscan is several times faster than RE2 but slow to start, so it takes over only once a
# process has scanned this much.
HYPERSCAN_AFTER_BYTES = 8 << 20


class Scanner:
    """This is a quick search for the rules' triggers.

    `rough` gives, for each pattern that Hyperscan looks for, the triggers that it stands for.
    """

    def __init__(self, triggers: tuple[str, ...], rough: Mapping[str, Iterable[str]]) -> None:
        self._rough_triggers = tuple(rough)
        self._exact = ["|".join(each) for each in rough.values()]
        self._any_trigger = "|".join(triggers)
        self._scanned = 0
        self._per_thread = threading.local()

    def prepare(self) -> None:
        self._scanned += HYPERSCAN_AFTER_BYTES
        self._database()
        self.search(b"")

    def search(self, data: bytes, start: int = 0) -> tuple[int, int] | None:
        """Return the first place at or after `start` where a trigger matches."""
        match = compiled(self._any_trigger).search(data, start)
        return match.span() if match else None

    def has_trigger(self, text: bytes) -> bool:
        """Return whether a trigger matches in plain text, where one may span several lines."""
        return self._rough_hits(text) != [] and self.search(text) is not None

    def lines(self, chunk: bytes) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each line that holds a trigger, without its line feed."""
        if (hits := self._rough_hits(chunk)) is None:
            position = 0
            while hit := self.search(chunk, position):
                start, position = _line_around(chunk, hit[0])
                yield start, position
            return
        for start, end in lines_around(chunk, (offset for offset, _ in hits)):
            # RE2 is six times as fast with the few triggers that are in question as with all.
            on_line = hits[bisect_left(hits, (start,)) : bisect_left(hits, (end + 1,))]
            patterns = {self._exact[number] for _, number in on_line}
            if any(compiled(pattern).search(chunk, start, end) for pattern in patterns):
                yield start, end

    def _rough_hits(self, chunk: bytes) -> list[tuple[int, int]] | None:
        """Return each match's last byte and pattern, or None while Hyperscan is not in use."""
        self._scanned += len(chunk)
        database = self._database() if self._scanned > HYPERSCAN_AFTER_BYTES else None
        if database is None:
            return None
        hits: list[tuple[int, int]] = []
        database.scan(chunk, lambda number, _start, end, *_: hits.append((end - 1, number)))
        return sorted(hits)

    def _database(self) -> Any:
        if not hasattr(self._per_thread, "database"):
            self._per_thread.database = _hyperscan_database(self._rough_triggers)
        return self._per_thread.database


def lines_around(chunk: bytes, offsets: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Yield once each line that holds any of the ascending offsets."""
    end = 0
    for offset in offsets:
        if offset >= end:
            start, end = _line_around(chunk, offset)
            yield start, end


def _line_around(chunk: bytes, offset: int) -> tuple[int, int]:
    end = chunk.find(b"\n", offset)
    return chunk.rfind(b"\n", 0, offset) + 1, len(chunk) if end < 0 else end


def _hyperscan_database(triggers: tuple[str, ...]) -> Any:
    try:
        import hyperscan
    except ImportError:
        return None
    database = hyperscan.Database()
    try:
        database.compile([trigger.encode() for trigger in triggers], list(range(len(triggers))))
    except hyperscan.error:  # A processor that it does not support.
        return None
    return database
