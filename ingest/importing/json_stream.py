"""Read a list, JSON Lines or a run of documents one value at a time, in bounded memory."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO

from cly.ingest.importing.report import Refusal, too_large
from cly.store.system.encoding import decode_text, text_encoding

LARGEST_DOCUMENT = 2_000_000_000
LARGEST_VALUE = 200_000_000
DEEPEST = 200
_BLOCK = 1 << 20
# Files that were joined with `cat` have a byte order mark in the middle.
_BLANKS = re.compile(r"[\s\ufeff\x00\x1a]*")
_DECODER = json.JSONDecoder(strict=False)
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Text:
    """This is a window on a file's text, which knows the number of the line that it is at."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        start = file.read(4)
        encoding = text_encoding(start)
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        self._decoder = codecs.getincrementaldecoder(encoding)(errors)
        self._file, self._name = file, name
        self._bytes_read = len(start)
        self._text = self._decoder.decode(start)
        self._position = 0
        self.line = 1
        self._read_more()

    def peek(self) -> str:
        """Return the next character that is not blank, or "" at the end."""
        while True:
            blanks = _BLANKS.match(self._text, self._position)
            assert blanks
            self._advance(blanks.end())
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def take(self, sign: str) -> bool:
        is_next = self.peek() == sign
        self._position += is_next
        return is_next

    def value(self) -> object:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._position, error.pos)
                is_cut = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                if not (is_cut and self._read_more()):
                    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
                    raise Refusal(f"not valid JSON ({cause})", line=line) from None
            except ValueError:
                raise Refusal("a number has too many digits", line=self.line) from None
            except RecursionError:
                raise _too_deep() from None
            else:
                # Value by value, because joined files may each have an encoding of their own.
                if not self._text.isascii() and _UNDECODED.search(self._text, self._position, end):
                    data = self._text[self._position : end].encode(errors="surrogateescape")
                    value = _DECODER.decode(decode_text(data, guess_for=self._name))
                _check_depth(value)
                self._advance(end)
                return value

    def skip_to_next_object(self) -> None:
        """Go to the next line that starts with a brace, as each one of JSON Lines does."""
        while (found := self._text.find("\n{", self._position)) < 0:
            self._advance(max(self._position, len(self._text) - 1))
            if not self._read_more():
                return self._advance(len(self._text))
        return self._advance(found + 1)

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        pending = len(self._text) - self._position
        if pending > LARGEST_VALUE:
            raise too_large("one conversation", LARGEST_VALUE)
        block = self._file.read(min(max(_BLOCK, 3 * pending), LARGEST_VALUE + 1 - pending))
        self._bytes_read += len(block)
        if self._bytes_read > LARGEST_DOCUMENT:
            raise too_large("the file", LARGEST_DOCUMENT)
        self._text = self._text[self._position :] + self._decoder.decode(block, final=not block)
        self._position = 0
        return bool(block)


def values(file: IO[bytes], name: str = "the input") -> Iterator[tuple[int, object | Refusal]]:
    """Yield each value with its line.

    A list at the top gives its elements, and a bad line gives a Refusal.
    """
    text = _Text(file, name)
    if not text.peek():
        raise Refusal("the file is empty")
    while text.peek():
        if text.take("["):
            yield from _elements(text)
            continue
        line = text.line
        try:
            yield line, text.value()
        except Refusal as refusal:
            if refusal.code != "import-invalid":
                raise
            # An unfinished line of JSON Lines is noticed only at the start of the next.
            yield (line if refusal.line == line + 1 else refusal.line or line), refusal
            text.skip_to_next_object()


def _elements(text: _Text) -> Iterator[tuple[int, object]]:
    while not text.take("]"):
        yield text.line, text.value()
        if not text.take(",") and text.peek() != "]":
            cause = "expecting a comma" if text.peek() else "the file ends inside its list"
            raise Refusal(f"not valid JSON ({cause})", line=text.line)


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(DEEPEST + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return
        level = [
            child
            for each in containers
            for child in (each.values() if isinstance(each, dict) else each)
        ]
    raise _too_deep()


def _too_deep() -> Refusal:
    return Refusal(f"JSON is nested more than {DEEPEST} levels deep", code="import-too-deep")
