"""Show where the words of a search stand in the text that it led to."""

import html
import re
import unicodedata
from bisect import bisect_right

from markupsafe import Markup

from cly.publish.viewer.markup import marked
from cly.store.caches.query import Term, highlights

_MOST_MARKS = 2000
_NEAR_LETTERS = 180
_LEAD_LETTERS = 2000


class Matches:
    def __init__(self, terms: list[Term]) -> None:
        self._terms = terms

    def mark(self, page: Markup) -> Markup:
        """Mark the matches in rendered text. The best one has the class `best`, to scroll to."""
        if not self._terms:
            return page
        # Every "<" of the text itself is escaped, so these are exactly the tags.
        pieces = re.split(r"(<[^>]*>)", page)
        texts = [unicodedata.normalize("NFC", html.unescape(piece)) for piece in pieces[::2]]
        spans, best = self._spans("".join(texts))
        spans = spans[max(0, best - _MOST_MARKS // 2) :][:_MOST_MARKS]
        best, ends, start = min(best, _MOST_MARKS // 2), [end for _, end in spans], 0
        for number, text in enumerate(texts):
            end, inside = start + len(text), []
            first = bisect_right(ends, start)
            for a, b in spans[first : bisect_right(ends, end) + 1]:
                if max(a, start) < min(b, end):
                    inside.append((max(a, start) - start, min(b, end) - start))
            pieces[2 * number], start = marked(text, inside, best - first), end
        return Markup("".join(pieces))

    def excerpt(self, text: str, letters: int) -> tuple[int, str]:
        """Return so many letters of a text, and their start: later, if the best match needs it."""
        if len(text) <= letters or not self._terms:
            return 0, text[:letters]
        text = unicodedata.normalize("NFC", text)
        spans, best = self._spans(text)
        is_beyond = spans and spans[best][0] + _NEAR_LETTERS > letters
        start = spans[best][0] - _LEAD_LETTERS if is_beyond else 0
        return start, text[start : start + letters]

    def _spans(self, text: str) -> tuple[list[tuple[int, int]], int]:
        """Return the matches, and the number of the first that has the most different ones near."""
        spans = highlights(text, self._terms)
        ends, words = [end for _, end in spans], [text[a:b].lower() for a, b in spans]

        def variety(first: int) -> int:
            return len(set(words[first : bisect_right(ends, spans[first][0] + _NEAR_LETTERS)]))

        return spans, max(range(len(spans)), key=variety, default=0)
