"""Turn the bytes of a file into text."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Latin-1 is Windows-1252 with its five gaps filled, so that every file can be read.
_GUESSES = {"cp1252": "Windows-1252", "latin_1": "Latin-1"}
_listener: ContextVar[Callable[[str, str], None]] = ContextVar("listener")


def decode_text(data: bytes, *, guess_for: str | None = None, errors: str = "strict") -> str:
    """Return the text of a file, without a byte order mark and with plain newlines.

    Settings must be Unicode, or a ValueError names the bad line. For prose, give the file's name
    as `guess_for`: it may then be in another encoding, and the guess is reported.
    """
    encoding = text_encoding(data, may_guess=guess_for is not None)
    if encoding in _GUESSES and (listener := _listener.get(None)):
        listener(
            str(guess_for), f"it is not valid Unicode, so it was read as {_GUESSES[encoding]}."
        )
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = decode_text(data[: error.start], errors="replace").count("\n") + 1
        raise ValueError(f"line {line} is not valid {encoding.upper()}") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def text_encoding(data: bytes, *, may_guess: bool = False) -> str:
    """Name the codec of a file, for those who read it as a stream or write it back.

    The codec keeps a byte order mark. Without a guess, the first four bytes are enough.
    """
    import json

    # A crash can leave zeros at the start of a log.
    unicode = json.detect_encoding(data[:4].strip(b"\0") and data[:4]).removesuffix("-sig")
    if unicode in ("utf-16", "utf-32"):
        unicode += "-le" if data[0] == 0xFF else "-be"
    if not may_guess or (unicode == "utf-8" and data.isascii()):  # This spares most the import.
        return unicode
    from charset_normalizer import from_bytes

    allowed = [unicode.replace("-", "_"), *_GUESSES]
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
