"""Tell what surrounds a place in a chunk of JSON Lines: a sealed block, or JSON within a string."""

import re

from cly.ingest.redaction.signed import sealed_blocks

_NESTED = re.compile(rb'(?:\[|\s|\\n)*(?:\{(?:\s|\\n)*)?\\"')
_OWN_FIELDS = (b'"cwd":"', b'"sessionId":"')


class Context:
    """This says what surrounds a place in a chunk.

    Ask about places in rising order; then each byte is looked at a bounded number of times.
    """

    def __init__(self, chunk: bytes) -> None:
        self._chunk = chunk
        self._line_end = -1
        self._sealed: list[tuple[int, int]] = []
        self._searched = 0
        self._depth = 1

    def is_sealed(self, at: int) -> bool:
        """Return whether the provider has signed or encrypted the block that this place lies in."""
        chunk = self._chunk
        if at > self._line_end:
            is_field = chunk.endswith(_OWN_FIELDS, 0, at)
            # Claude Code's fields follow the message, so no block can enclose them.
            if is_field and chunk.find(b"}", at) == chunk.find(b"}\n", at):
                return False
            start = chunk.rfind(b"\n", 0, at) + 1
            end = chunk.find(b"\n", at)
            self._line_end = len(chunk) if end < 0 else end
            blocks = sealed_blocks(chunk[start : self._line_end])
            self._sealed = [(start + first, start + last) for first, last in blocks]
        return any(first <= at < last for first, last in self._sealed)

    def depth(self, at: int) -> int:
        """Return 2 for a place in a string that itself holds JSON, and otherwise 1."""
        chunk, quote = self._chunk, at
        while (quote := chunk.rfind(b'"', self._searched, quote)) >= 0:
            slashes = 0
            while quote > slashes and chunk[quote - slashes - 1] == 0x5C:
                slashes += 1
            if slashes % 2 == 0:
                is_nested = chunk[quote + 1] in b"[{" and _NESTED.match(chunk, quote + 1)
                self._depth = 2 if is_nested else 1
                break
        self._searched = at
        return self._depth
