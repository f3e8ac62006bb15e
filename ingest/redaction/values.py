"""Tell a value that may be a secret from a word, a constant or a placeholder."""

import re

from cly.ingest.redaction.randomness import looks_generated
from cly.ingest.redaction.rule import Match, Place

SHORTEST_GENERATED = 10
PLACEHOLDER = re.compile(
    rb"\$[{(]|\$[A-Z_]+\b|\$[a-z_]+\Z|[<{\[(=:,\s]|%[(s]|%\w+%|(?:~|\.\.?)/|/[a-z_.-]+(?:/|\Z)|\w+://"
    rb"|.*(?:\$\{|\{[\w.]*\}|\[REDACTED|\.\.\.|\xe2\x80\xa6|\*\*\*)|[xX*#._-]+\Z"
    rb"|(?i:(?:true|false|none|null|undefined|string\??|required|optional|redacted|include|same-origin)\Z"
    rb"|your[_-]|.*(?:placeholder|[_-]here\Z))"
)
_WORDS_JOINED = re.compile(rb"[A-Z]*+[a-z]*+(?:[A-Z]{1,4}+[a-z]{2,}+)++")
CONSTANT = re.compile(rb"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_WORDS = re.compile(rb"(?:[A-Z]?[a-z]++|[A-Z]{2,}+|[_.:/-])++")
_WORDS_AND_NUMBERS = re.compile(rb"(?:[A-Z]*+[a-z]{3,}+|[A-Z][a-z]|[A-Z]{2,}+|v?\d++)++")


def is_placeholder(value: bytes) -> bool:
    """Tell whether a value only stands in for a secret.

    A generated password may start with a bracket or a `$` too.
    """
    return bool(PLACEHOLDER.match(value)) and not looks_generated(value, SHORTEST_GENERATED)


def has_digit(value: bytes) -> bool:
    return bool(re.search(rb"[0-9]", value))


def looks_random(value: bytes, shortest: int) -> bool:
    if len(value) < shortest or re.search(rb"\s|\\[nsdwx]", value) or CONSTANT.fullmatch(value):
        return False
    if has_digit(value):
        return bool(re.search(rb"[A-Za-z]", value))
    changes_of_case = len(re.findall(rb"[a-z][A-Z]", value))
    return (
        len(value) >= 20
        and changes_of_case >= 3
        and not _WORDS_JOINED.fullmatch(value)
        and value.replace(b"+", b"").replace(b"/", b"").isalpha()
    )


def is_plainly_random(value: bytes) -> bool:
    """Tell whether a value has a long part that is not made of words.

    Neither `Ed25519PrivateKey` nor `api/v2/accounts` has. A sign that is no separator ends the
    search.
    """
    parts = re.split(rb"[_+/.~-]", re.split(rb"[^\w+/.~-]", value)[0])
    return any(
        len(part) >= 10 and not (part.isalpha() or _WORDS_AND_NUMBERS.fullmatch(part))
        for part in parts
    )


def credential(text: bytes, match: Match) -> Place | None:
    """Return the first group, unless it is made of words."""
    value = match.group(1)
    is_word = _WORDS.fullmatch(value) and len(re.findall(rb"[a-z][A-Z]", value)) < 3
    is_named = PLACEHOLDER.match(value) or CONSTANT.fullmatch(value)
    return None if (is_word or is_named) and not looks_generated(value, 16) else match.span(1)


def password(text: bytes, match: Match) -> Place | None:
    """Return the first group, which may well be a word."""
    return None if is_example(match.group(1)) else match.span(1)


def is_example(value: bytes) -> bool:
    is_label = value.lower() in (b"pass", b"password", b"passwd", b"pwd", b"token")
    return is_label or is_placeholder(value)
