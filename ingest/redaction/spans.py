"""Describe where secrets lie in a text, and put markers in their place."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

_MARKER = re.compile(rb"\[REDACTED:[a-z-]{1,32}\]")


class Span(NamedTuple):
    start: int
    end: int
    kind: str

    def moved(self, distance: int) -> "Span":
        return Span(self.start + distance, self.end + distance, self.kind)


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans and join overlaps. Of two that start together, the first names the secret."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if result and span.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(span.end, result[-1].end))
        else:
            result.append(span)
    return result


def outside_markers(text: bytes, spans: list[Span]) -> list[Span]:
    """Cut earlier markers out of the spans, so that no rule can redact a marker again."""
    markers = [match.span() for match in _MARKER.finditer(text)] if spans else []
    result = []
    for start, end, kind in spans:
        index = bisect_right(markers, start, key=lambda marker: marker[1])
        while index < len(markers) and markers[index][0] < end:
            result.append(Span(start, markers[index][0], kind))
            start = markers[index][1]
            index += 1
        result.append(Span(start, end, kind))
    return [span for span in result if span.start < span.end]


def spliced(text: bytes, edits: Iterable[tuple[int, int, bytes]]) -> bytes:
    """Apply ordered replacements that do not overlap."""
    view = memoryview(text)
    pieces: list[bytes | memoryview] = []
    done = 0
    for start, end, replacement in edits:
        pieces += (view[done:start], replacement)
        done = end
    return b"".join([*pieces, view[done:]])


def tally(counts: dict[str, int], kinds: Iterable[str]) -> None:
    for kind in kinds:
        counts[kind] = counts.get(kind, 0) + 1


def marked(text: bytes, spans: list[Span]) -> bytes:
    return spliced(text, ((s.start, s.end, f"[REDACTED:{s.kind}]".encode()) for s in spans))
