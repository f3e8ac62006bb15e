"""Remember secrets that only their name gave away, so that they also go where they are bare."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from cly.ingest.redaction.escapes import Unescaped
from cly.ingest.redaction.randomness import looks_generated
from cly.ingest.redaction.rule import options
from cly.ingest.redaction.spans import Span, outside_markers

REPEATED = "repeated-secret"
# The other kinds have a shape, which gives them away wherever they stand.
_KINDS = ("assignment", "bearer-token", "url-password", "command-password", "cookie")
_SHORTEST, _LONGEST = 8, 4096
_MOST_BYTES = 256_000
_LONGEST_KEPT_TEXT = 256_000
_FEW = 6  # Up to here, a search for each spelling is quicker than one for all.
_DEPTHS = 3
_OPEN_ESCAPE = re.compile(rb"(?<!\\)(?:\\\\)*\\(?:u[0-9a-fA-F]{0,3})?\Z")


class NamedValues:
    """This holds the values of one session. They live in memory, and are never written anywhere."""

    def __init__(self) -> None:
        self.values: set[bytes] = set()
        self._named_lately: dict[bytes, bytes | None] = {}
        self._spellings: set[bytes] = set()
        self._bytes = 0
        self._pattern: Any = None

    def learn(self, text: bytes, spans: Iterable[Span]) -> None:
        for start, end, kind in spans:
            if kind in _KINDS and _SHORTEST <= end - start <= _LONGEST:
                self._add(text[start:end], text if len(text) <= _LONGEST_KEPT_TEXT else None)

    def take_named(self) -> dict[bytes, bytes | None]:
        """Return the values that were named since the last call, whether or not they were new.

        Each comes with the text that named it, unless that was very long.
        """
        named, self._named_lately = self._named_lately, {}
        return named

    def occur_in(self, text: bytes) -> bool:
        return next(self.places(text), None) is not None

    def places(self, text: bytes) -> Iterator[tuple[int, int]]:
        if len(self._spellings) <= _FEW and not any(each in text for each in self._spellings):
            return
        if not self._pattern:
            import re2

            # In this order RE2 shares the starts of the spellings, and prefers the longer.
            ordered = sorted(self._spellings, reverse=True)
            self._pattern = re2.compile(b"|".join(map(re2.escape, ordered)), options())
        yield from (match.span() for match in self._pattern.finditer(text))

    def find(self, text: bytes) -> list[Span]:
        return outside_markers(text, [Span(*place, REPEATED) for place in self.places(text)])

    def _add(self, value: bytes, named_in: bytes | None) -> None:
        if value not in self.values:
            if self._bytes > _MOST_BYTES or not _is_distinctive(value):
                return
            fresh = {each for each in _spellings(value) if len(each) >= _SHORTEST}
            self._bytes += sum(map(len, fresh))
            self._spellings |= fresh
            self.values.add(value)
            self._pattern = None
        self._named_lately.setdefault(value, named_in)


def splits_escape(text: bytes, offset: int) -> bool:
    """Return whether a marker that starts or ends here would break one of JSON's escapes."""
    return bool(_OPEN_ESCAPE.search(text[max(0, offset - 64) : offset]))


def _is_distinctive(value: bytes) -> bool:
    """Tell whether a value is distinctive enough to be redacted wherever it stands.

    A password such as `postgres` is also a word, which must stay where it is only that.
    """
    is_word = re.fullmatch(rb"[A-Za-z_. -]{1,19}|[\d.]{1,13}", value)
    return not is_word or looks_generated(value, _SHORTEST)


def _spellings(value: bytes) -> Iterator[bytes]:
    """Yield the value under each depth of JSON's escapes, and with and without a URL's."""
    layers = [value]
    for _ in range(_DEPTHS):
        layers.append(Unescaped(layers[-1]).text)
    yield from layers
    yield quote_from_bytes(layers[-1], safe="").encode()
    for plain in {*layers, unquote_to_bytes(layers[-1])}:
        yield plain
        for ascii_only in (False, True):
            text = plain.decode(errors="replace")
            for _ in range(_DEPTHS):
                text = json.dumps(text, ensure_ascii=ascii_only)[1:-1]
                yield text.encode()
        yield plain.replace(b"/", b"\\/")
        yield re.sub(rb"[<>&]", lambda sign: b"\\u%04x" % sign[0][0], plain)  # as Go writes them
