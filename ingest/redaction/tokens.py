"""Define rules for credentials that have a recognisable shape."""

import re

from cly.ingest.redaction.randomness import looks_generated
from cly.ingest.redaction.rule import Match, Rule
from cly.ingest.redaction.token_table import PREFIXES, SHAPES, Shape
from cly.ingest.redaction.values import is_plainly_random, looks_random

# What may stand right before a token although it ends in a letter or digit.
_SEPARATOR = re.compile(rb"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*[mK])\Z")
_BASE64_ALPHABETS = (re.compile(rb"[A-Za-z0-9+/]*"), re.compile(rb"[A-Za-z0-9_-]*"))
_PAYLOAD_CONTEXT = 80


def inside_payload(text: bytes, start: int, end: int) -> bool:
    """Tell whether the match is a chance one, within base64 such as an image or a signature."""
    end = start + len(text[start:end].rstrip(b"="))
    before = text[max(0, start - _PAYLOAD_CONTEXT) : start][::-1]
    after = text[end : end + _PAYLOAD_CONTEXT]
    for alphabet in _BASE64_ALPHABETS:
        if alphabet.fullmatch(text, start, end):
            around = b"".join(run[0] for side in (before, after) if (run := alphabet.match(side)))
            is_words = around.islower() or sum(map(around.count, b"/-_")) > len(around) // 8
            if len(around) >= _PAYLOAD_CONTEXT and not is_words:
                return True
    return False


def _starts_word(text: bytes, start: int, joiners: bytes = b"") -> bool:
    before = text[max(0, start - 24) : start]
    is_joined = before[-1:].isalnum() or (before and before[-1] in joiners)
    return not is_joined or bool(_SEPARATOR.search(before))


def _token(text: bytes, match: Match) -> tuple[int, int] | None:
    start, end = match.span()
    return (
        (start, end) if _starts_word(text, start) and not inside_payload(text, start, end) else None
    )


def _unmistakable(text: bytes, match: Match) -> tuple[int, int] | None:
    return None if inside_payload(text, *match.span()) else match.span()


def _whole_word(text: bytes, match: Match) -> tuple[int, int] | None:
    end = match.span()[1]
    return None if text[end : end + 1].isalnum() else _token(text, match)


def _standing_alone(text: bytes, match: Match) -> tuple[int, int] | None:
    start = match.span()[0]
    follows_diff_sign = text[max(0, start - 2) : start] in (b"-", b"\n-")
    return _token(text, match) if follows_diff_sign or _starts_word(text, start, b"-_") else None


def _random_word(text: bytes, match: Match) -> tuple[int, int] | None:
    """Locate a token only if a word of it looks random.

    This is for a prefix as common as `sk-`, which also starts CSS classes and ends `task-`.
    """
    is_random = any(
        len(part) >= 16 and not (part.isalpha() and part.islower())
        for part in re.split(rb"[-_]", match.group())
    )
    return _standing_alone(text, match) if is_random else None


def _random_rest(text: bytes, match: Match) -> tuple[int, int] | None:
    """Locate a token only if it stands alone and its end looks random.

    This is for a start as common as `s.` or `EAAA`, which code and base64 are full of.
    """
    start, end = match.span()
    is_cut = re.search(rb"[+/.]\Z", text[max(0, start - 1) : start]) and not re.search(
        rb"\A\+|\n\+", text[max(0, start - 2) : start]
    )
    goes_on = re.match(rb"[\w+/=(]", text[end : end + 1])
    is_random = looks_generated(match.group()[-24:], 0)
    return _token(text, match) if is_random and not is_cut and not goes_on else None


def _prefixed(text: bytes, match: Match) -> tuple[int, int] | None:
    """Locate a token only if what follows its prefix looks random.

    A name such as `xai-sdk-for-python` starts alike.
    """
    rest = match.group(1)
    is_random = is_plainly_random(rest) or looks_generated(rest, 0)
    is_random = is_random or (not rest.islower() and looks_random(rest, 0))
    return _standing_alone(text, match) if is_random else None


_CHECKS = {
    "anywhere": _unmistakable,
    "word-start": _token,
    "whole-word": _whole_word,
    "random-word": _random_word,
    "random-rest": _random_rest,
}
# In raw bytes, what `_starts_word` accepts before a token.
_RAW_EDGE = r"(?:\b|_|\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|[0-9;\[][mK])"


def _rule(shape: Shape) -> Rule:
    """Make the rule for a token's shape.

    A short mark also occurs within words and base64, which then need no second look.
    """
    is_short = len(re.split(r"[\[\\]", shape.mark)[0]) <= 4
    needs_edge = is_short and not shape.before and shape.check != "anywhere"
    trigger = _RAW_EDGE * needs_edge + shape.mark
    pattern = shape.before + shape.mark + shape.rest
    rough = trigger if shape.check == "random-rest" else shape.mark
    return Rule(shape.kind, pattern, (trigger,), _CHECKS[shape.check], rough=(rough,))


_PREFIXES = tuple(PREFIXES.values())
TOKEN_RULES = (
    *map(_rule, SHAPES),
    Rule("api-token", rf"(?:{'|'.join(_PREFIXES)})([\w+/=.-]{{23,}}[\w=])", _PREFIXES, _prefixed),
)
