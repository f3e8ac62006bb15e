"""Recognising one message in two copies that different redaction rules have been applied to."""

import re

from cly.store.model import Message

_MARKER = re.compile(r"\[REDACTED:([a-z-]{1,32})\]")


def differ_by_redaction(one: Message, other: Message) -> bool:
    """Whether the two say the same, where one has markers for words of the other."""
    first, second = one.content.strip(), other.content.strip()
    return one.role == other.role and (_hides(first, second) or _hides(second, first))


def _hides(redacted: str, text: str) -> bool:
    start, *rest = _MARKER.split(redacted)
    if not rest or not text.startswith(start):
        return False
    position = len(start)
    for number, (kind, after) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        is_last = number == len(rest) // 2
        end = len(text) - len(after) if is_last else text.find(after, position + 1)
        if end <= position or not text.startswith(after, end):
            return False
        is_quoted = text[position - 1 : position] in ("'", '"')
        spaced = re.search("\n" if is_quoted else r"\s", text[position:end])
        if spaced and kind not in ("private-key", "custom"):
            return False
        position = end + len(after)
    return True
