"""Turn lines of code into numbers that stay the same when a formatter goes over them."""

from zlib import crc32

# Stands between two runs of lines that are not neighbours in their file. It is no line's key.
GAP = 0
GAP_LINE = "\0"
_LAYOUT = b" \t\r\f\v,;'\"`"


def bare_lines(text: str) -> list[bytes]:
    """Return each line without the white space, quotes and separators that formatters change."""
    return text.encode(errors="replace").translate(None, _LAYOUT).split(b"\n")


def key_of(bare: bytes) -> int:
    """Return a line's checksum together with its length."""
    return GAP if bare == b"\0" else crc32(bare) | len(bare) << 32


def length_of(key: int) -> int:
    return key >> 32


def keys_of(text: str) -> list[int]:
    """Return the keys of the lines that are not blank."""
    return [key_of(line) for line in bare_lines(text) if line]
