"""Pick out, in one pass over raw bytes, the few lines on which a secret is possible."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from cly.ingest.redaction.rule import Rule, compiled, options

# Hyperscan is several times faster than RE2 but slow to start, so it takes over only once a
# process has scanned this much.
HYPERSCAN_AFTER_BYTES = 8 << 20
_NEVER = r"[^\x00-\xff]"


class Scanner:
    """This is a quick search for the rules' triggers.

    Hyperscan names the few rules that are in question, and RE2 confirms each by itself. Without
    Hyperscan, RE2 looks for all triggers at once, which is slow until it has seen much text.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._exact = ["|".join(rule.triggers) or _NEVER for rule in rules]
        self._any_trigger = "|".join(dict.fromkeys(t for rule in rules for t in rule.triggers))
        rules_by_rough: dict[str, list[int]] = {}
        for number, rule in enumerate(rules):
            for rough in rule.rough or rule.triggers:
                rules_by_rough.setdefault(rough, []).append(number)
        self._rough_triggers, self._rules_of = tuple(rules_by_rough), [*rules_by_rough.values()]
        self._scanned = 0
        self._per_thread = threading.local()

    def prepare(self) -> None:
        self._scanned += HYPERSCAN_AFTER_BYTES
        self._database()

    def lines(self, chunk: bytes) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each line that may hold a trigger, without its line feed."""
        if (hits := self._rough_hits(chunk)) is not None:
            yield from lines_around(chunk, sorted(offset for offset, _ in hits))
            return
        position = 0
        while hit := compiled(self._any_trigger).search(chunk, position):
            start, position = _line_around(chunk, hit.start())
            yield start, position

    def patterns(self, text: bytes) -> list[Any]:
        """Return compiled patterns that between them find every trigger in the text."""
        if (numbers := self._in_question(text)) is None:
            return [compiled(self._any_trigger)]
        return [compiled(pattern) for pattern in {self._exact[number] for number in numbers}]

    def has_trigger(self, text: bytes) -> bool:
        """Return whether a trigger matches in plain text, where one may span several lines."""
        return any(pattern.search(text) for pattern in self.patterns(text))

    def triggered(self, text: bytes) -> list[int]:
        """Return the number of each rule that has a trigger in the text, in order."""
        if (numbers := self._in_question(text)) is None:
            return sorted(self._every_rule.Match(text) or ())
        return [number for number in sorted(numbers) if compiled(self._exact[number]).search(text)]

    def _in_question(self, text: bytes) -> set[int] | None:
        if (hits := self._rough_hits(text)) is None:
            return None
        return {number for _, rough in hits for number in self._rules_of[rough]}

    def _rough_hits(self, chunk: bytes) -> list[tuple[int, int]] | None:
        """Return each match's last byte and pattern, or None while Hyperscan is not in use."""
        self._scanned += len(chunk)
        database = self._database() if self._scanned > HYPERSCAN_AFTER_BYTES else None
        if database is None:
            return None
        hits: list[tuple[int, int]] = []
        database.scan(chunk, lambda number, _start, end, *_: hits.append((end - 1, number)))
        return hits

    @cached_property
    def _every_rule(self) -> Any:
        import re2

        result = re2.Set.SearchSet(options())
        for pattern in self._exact:
            result.Add(pattern.encode())
        result.Compile()
        return result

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
