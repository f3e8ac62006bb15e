"""Turning the bytes of a file into text."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Latin-1 is Windows-1252 with its five gaps filled, so that every file can be read.
_GUESSES = {"cp1252": "Windows-1252", "latin_1": "Latin-1"}
_listener: ContextVar[Callable[[str, str], None]] = ContextVar("listener")


def unicode_encoding(start: bytes) -> str:
    """Name the form of Unicode that a file starts in, as a codec that keeps a byte order mark."""
    import json

    # A crash can leave zeros at the start of a log.
    name = json.detect_encoding(start[:4].strip(b"\0") and start[:4]).removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return name + ("-le" if start[0] == 0xFF else "-be")
    return name


def decode_unicode(data: bytes, errors: str = "strict") -> str:
    """Decode without guessing, as settings need. Raise a ValueError that names a bad line."""
    encoding = unicode_encoding(data)
    try:
        return _plain(data.decode(encoding, errors))
    except UnicodeDecodeError as error:
        line = _plain(data[: error.start].decode(encoding)).count("\n") + 1
        raise ValueError(f"line {line} is not valid {encoding.upper()}") from None


def decode_text(data: bytes, name: str) -> str:
    """Decode the file `name` as a person may have saved it, and report a guessed encoding."""
    encoding = text_encoding(data)
    if encoding in _GUESSES and (listener := _listener.get(None)):
        listener(name, f"it is not valid Unicode, so it was read as {_GUESSES[encoding]}.")
    return _plain(data.decode(encoding))


def text_encoding(data: bytes) -> str:
    """Name the codec that reads all of `data`, preferring Unicode."""
    if data.isascii() and b"\0" not in data:  # This spares most commands the import.
        return "utf-8"
    from charset_normalizer import from_bytes

    allowed = [unicode_encoding(data).replace("-", "_"), *_GUESSES]
    # No threshold: a transcript may look like noise, and valid Unicode must win all the same.
    found = from_bytes(data, cp_isolation=allowed, threshold=math.inf, preemptive_behaviour=False)
    fitting = {name for match in found for name in match.could_be_from_charset}
    return next(name for name in allowed if name in fitting)


@contextmanager
def reporting_guesses(listener: Callable[[str, str], None]) -> Iterator[None]:
    """Within the block, call `listener` with a file's name and a sentence for each guess."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
