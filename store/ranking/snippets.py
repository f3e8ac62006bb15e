"""Cut out the part of a message that a hit shows."""

import unicodedata
from bisect import bisect_right

from cly.store.caches.query import Term, highlights

_SNIPPET_LETTERS = 180
_LEAD_LETTERS = 50


def snippet(text: str, terms: list[Term]) -> tuple[str, list[tuple[int, int]]]:
    """Return the stretch of `text` with the most different matches, and their places in it."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    spans = highlights(text, terms)[:200]
    ends, words = [end for _, end in spans], [text[a:b].lower() for a, b in spans]

    def variety(first: int) -> int:
        reach = spans[first][0] + _SNIPPET_LETTERS - _LEAD_LETTERS
        return len(set(words[first : bisect_right(ends, reach)]))

    best = spans[max(range(len(spans)), key=variety)] if spans else (0, 0)
    start = max(0, best[0] - _LEAD_LETTERS) if len(text) > _SNIPPET_LETTERS else 0
    if start:
        start = text.find(" ", start, best[0]) + 1 or start
    end = start + _SNIPPET_LETTERS
    if end < len(text):
        end = max(text.rfind(" ", best[1], end), end - 20)
    lead = "…" if start else ""
    shift = len(lead) - start
    inside = [(a + shift, b + shift) for a, b in spans if start <= a and b <= end]
    return lead + text[start:end] + ("…" if end < len(text) else ""), inside
