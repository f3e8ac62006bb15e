"""Decide which stretches of the pending conversations no model has read yet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cly.store.errors import LibraryDamaged
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.receipts import Receipts
from cly.store.tree.reviews import Position, Reviews, Span


class Stretch(NamedTuple):
    entry: Entry
    start: Position
    end: Position


class Remainder(NamedTuple):
    finished: list[str]  # the names of the batch results that still hold
    unread: list[Stretch]


def remainder(
    library: Library, entries: Sequence[Entry], done: Receipts, task: str | None
) -> Remainder:
    """Leave out what `done` covers, and what earlier batches of `task` have read."""
    coverage = _Coverage(library, entries, done)
    finished = []
    if task:
        receipts, reviews = Receipts(library, "batch"), Reviews(library)
        names = {name for entry in entries for _, name in receipts.of(entry.session)}
        results = ((name, reviews.sources(name)) for name in names & reviews.folders.keys())
        suitable = [(name, sources.spans) for name, sources in results if sources.task == task]
        # The newest first, so that --fresh supersedes; names begin with the time.
        for name, spans in sorted(suitable, key=lambda result: result[0], reverse=True):
            if coverage.add(spans):
                finished.append(name)
    unread = [gap for entry in entries for gap in coverage.gaps(entry)]
    return Remainder(finished, unread)


class _Coverage:
    def __init__(self, library: Library, entries: Sequence[Entry], done: Receipts) -> None:
        self._library = library
        self._done = done
        self._sides: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in entries:
            self._sides[entry.session.agent, entry.session.session_id].append(entry)
        self._read: dict[str, list[tuple[Position, Position]]] = defaultdict(list)
        self._shared: dict[tuple[str, str], int] = {}

    def add(self, spans: Sequence[Span]) -> bool:
        """Count a batch as read, if it is of use.

        A result is one text, so all that it was made from must still be wanted.
        """
        stretches = [stretch for span in spans if (stretch := self._stretch(span))]
        if len(stretches) < len(spans) or not any(map(self._is_news, stretches)):
            return False
        for entry, start, end in stretches:
            self._read[entry.folder].append((start, end))
        return True

    def gaps(self, entry: Entry) -> Iterator[Stretch]:
        reached, last = self._first_new(entry), (entry.session.message_count, 0)
        for start, end in [*sorted(self._read.get(entry.folder, ())), (last, last)]:
            if reached < start:
                yield Stretch(entry, reached, start)
            reached = max(reached, end)

    def _stretch(self, span: Span) -> Stretch | None:
        sides = self._sides.get((span.agent, span.session_id), [])
        for entry in sorted(sides, key=lambda side: side.revision != span.revision):
            is_unchanged = span.end <= (self._shared_messages(entry, span.revision), 0)
            if is_unchanged and span.start >= self._first_new(entry):
                return Stretch(entry, span.start, span.end)
        return None

    def _is_news(self, stretch: Stretch) -> bool:
        gaps = self.gaps(stretch.entry)
        return any(gap.start < stretch.end and stretch.start < gap.end for gap in gaps)

    def _first_new(self, entry: Entry) -> Position:
        earlier = self._done.of(entry.session)
        known = max((self._shared_messages(entry, revision) for revision, _ in earlier), default=0)
        return min(known, entry.session.message_count - 1), 0

    def _shared_messages(self, entry: Entry, revision: str) -> int:
        """Return how many messages at the start of the entry another revision has too."""
        if revision == entry.revision:
            return entry.session.message_count
        if (entry.revision, revision) not in self._shared:
            self._shared[entry.revision, revision] = self._compare(entry, revision)
        return self._shared[entry.revision, revision]

    def _compare(self, entry: Entry, revision: str) -> int:
        ours = self._library.messages(entry)
        theirs = self._library.messages(replace(entry, revision=revision))
        shared = 0
        try:
            for one, other in zip(ours, theirs, strict=False):
                if (one.role, one.content) != (other.role, other.content):
                    break
                shared += 1
        except LibraryDamaged:  # History was rewritten, and that revision is gone.
            return 0
        return shared
