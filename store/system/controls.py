"""Keep control characters out of bytes that may end up on a terminal."""

import re

_C0 = bytes(set(range(32)) - {9, 10} | {127})
_C1 = rb"\xc2[\x80-\x9f]"
# Spelled out, because `\s` follows the Unicode tables of whichever Python runs.
_BREAKS = "[\x00-\x20\x7f-\xa0\u2028-\u202e\u2066-\u2069]+"


def plain_line(text: str) -> str:
    """Return the text on one line, with a space for each run of blanks and controls."""
    return re.sub(_BREAKS, " ", text).strip(" ")


def escape_json_controls(data: bytes) -> bytes:
    """Escape DEL and the C1 controls in JSON.

    JSON itself escapes only the C0 controls, but a terminal obeys these too.
    """
    if b"\xc2" not in data and b"\x7f" not in data:
        return data
    return re.sub(rb"\x7f|" + _C1, lambda found: b"\\u00%02x" % found[0][-1], data)


def without_controls(text: bytes) -> bytes:
    """Spell out control characters, apart from newline and tab.

    `cat` and `git log -p` would pass them on.
    """
    has_c1 = b"\xc2" in text and re.search(_C1, text)
    if not has_c1 and len(text.translate(None, _C0)) == len(text):
        return text
    controls = rb"[\x00-\x08\x0b-\x1f\x7f]|" + _C1
    return re.sub(controls, lambda found: b"\\x%02x" % found[0][-1], text.replace(b"\r\n", b"\n"))
