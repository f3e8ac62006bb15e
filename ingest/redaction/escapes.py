"""Peel one layer of JSON and terminal escapes off a text, and find the way back."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

import msgspec

from cly.ingest.redaction.spans import Span

_JSON = rb'\\(?:[nrtbf"\\/]|u(?:[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F]|[0-9a-fA-F]{2})[0-9a-fA-F]{2})'  # noqa: E501
_ESCAPE = re.compile(b"(" + _JSON + b")")
_ESCAPE_OR_COLOUR = re.compile(b"(" + _JSON + rb"|\x1b\[[0-9;]*[mK])")


class _Meanings(dict[bytes, bytes]):
    def __missing__(self, escape: bytes) -> bytes:
        if escape.startswith(b"\x1b"):
            return b""
        units = bytes.fromhex(escape.replace(b"\\u", b"").decode())
        return units.decode("utf-16-be", "replace").encode()


_MEANINGS = _Meanings(
    {
        bytes((92, name)): bytes((byte,))
        for name, byte in zip(b'nrtbf"\\/', b'\n\r\t\b\f"\\/', strict=True)
    }
)


class Unescaped:
    """This holds the `text` that a source says once its escapes and colours are gone."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        try:
            # Nearly always the source is a whole JSON string, and no way back is asked for.
            self.text = msgspec.json.decode(b'"%s"' % source, type=str).encode()
        except ValueError:
            self.text = b"".join(self._pieces()[1])
        self.differs = len(self.text) != len(source)

    def in_source(self, spans: list[Span]) -> list[Span]:
        """Return the spans as offsets into the source. None starts or ends inside an escape."""
        if not spans:
            return spans
        written, read = ([0, *accumulate(map(len, pieces))] for pieces in self._pieces())
        result = []
        for start, end, kind in spans:
            first, last = bisect_right(read, start) - 1, bisect_left(read, end) - 1
            start = written[first] + (0 if first % 2 else start - read[first])
            end = written[last + 1] if last % 2 else written[last] + end - read[last]
            result.append(Span(start, end, kind))
        return result

    def _pieces(self) -> tuple[list[bytes], list[bytes]]:
        """Return the source as written and as read, with the escapes at the odd places."""
        written = (_ESCAPE_OR_COLOUR if b"\x1b" in self._source else _ESCAPE).split(self._source)
        read = written.copy()
        read[1::2] = map(_MEANINGS.__getitem__, written[1::2])
        return written, read
