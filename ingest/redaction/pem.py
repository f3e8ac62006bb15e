"""Find PEM private keys: whole, cut off at either end, or with a prefix on each line."""

import binascii
import re

from cly.ingest.redaction.rule import Match, Rule

_LABEL = "[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_FENCE = re.compile(f"-----(BEGIN|END) {_LABEL}".encode())
_LONGEST_KEY = 32_000
_RUN = re.compile(rb"[A-Za-z0-9+/]{20,}")
_ONLY_BASE64 = re.compile(rb"\s*[A-Za-z0-9+/]{4}[A-Za-z0-9+/=.\s]*")
# Line numbers, grep's file names, diff signs, comment signs and quotes.
_PREFIX = rb"(?:[^\n]{0,200}[^A-Za-z0-9+/=\n])?"
_SUFFIX = rb"""(?:\\n)?["',;+\\ \t\r]{0,8}"""
_BODY = re.compile(_PREFIX + rb"([A-Za-z0-9+/]{20,}={0,2})" + _SUFFIX)
_BODY_THEN_TEXT = re.compile(
    rb"(?:[^A-Za-z]{0,16}?|" + _PREFIX + rb"(?=[A-Za-z0-9+/]{40}))([A-Za-z0-9+/]{20,}={0,2})"
)
_LAST_BODY = re.compile(
    rb"(?:[^A-Za-z\n]{0,16}|\S{1,200}[:-]\d+[:-])([A-Za-z0-9+/]+={0,2})(?:\.\.\.)?" + _SUFFIX
)
_HEADER = re.compile(rb"[^A-Za-z]*|.{0,200}(?:Proc-Type|DEK-Info|Version|Comment): .*")


def body_of(line: bytes) -> tuple[int, int] | None:
    """Return where the key material is, if this is a full line from the inside of a key."""
    match = _BODY.fullmatch(line) if len(line) < _LONGEST_KEY else None
    return match.span(1) if match and _is_encoded(match[1]) else None


def short_body_of(line: bytes) -> tuple[int, int] | None:
    """Return where the key material is in a key's last line, which can be of any length."""
    match = _LAST_BODY.fullmatch(line) if len(line) < 300 else None
    is_word = match and match[1].isalpha() and (match[1][1:].islower() or match[1].isupper())
    return match.span(1) if match and not is_word else None


def is_header(line: bytes) -> bool:
    return len(line) < 300 and bool(_HEADER.fullmatch(line))


def leaves_key_open(text: bytes) -> bool:
    """Tell whether the text ends with a key's first line, as one element of a list of lines."""
    fence = _FENCE.search(text) if len(text) < 300 else None
    return bool(fence and fence[1] == b"BEGIN" and len(text) - fence.end() < 8)


def _is_encoded(run: bytes) -> bool:
    return not run.islower() or b"/" not in run


def _from_beginning(text: bytes, match: Match) -> tuple[int, int] | None:
    start, inside = match.span()
    fence = _FENCE.search(text, inside, inside + _LONGEST_KEY)
    if fence and fence[1] == b"END":
        body = text[inside : fence.start()]
        if sum(map(len, _RUN.findall(body))) * 2 > len(body) or _ONLY_BASE64.fullmatch(body):
            return start, fence.end()
    limit = fence.start() if fence else inside + _LONGEST_KEY
    length = _body_length(text[inside:limit])
    return (start, inside + length) if length else None


def _body_length(rest: bytes) -> int:
    length = offset = 0
    for number, line in enumerate(rest.split(b"\n")):
        if number == 0 and (joined := re.match(rb"(?: ?[A-Za-z0-9+/=]{20,})+", line)):
            length = joined.end()
        elif number and (body := body_of(line)):
            length = offset + body[1]
        elif length or not (is_header(line) or (number == 0 and len(line) < 8)):
            if number and (cut := _BODY_THEN_TEXT.match(line)) and _is_encoded(cut[1]):
                return offset + cut.end(1)
            last = short_body_of(line) if number else None
            return offset + last[1] if last else length
        offset += len(line) + 1
    return length


def _from_end(text: bytes, match: Match) -> tuple[int, int] | None:
    """Locate the tail of a key whose first line was cut off."""
    fence, end = match.span()
    *lines, prefix = text[max(0, fence - _LONGEST_KEY) : fence].split(b"\n")
    offset, start = fence - len(prefix), None
    for number, line in enumerate(reversed(lines)):
        offset -= len(line) + 1
        if body := body_of(line):
            start = offset + body[0]
        elif number > 1 or not _LAST_BODY.fullmatch(line[:300]):
            break
    return None if start is None else (start, end)


def _encoded_again(text: bytes, match: Match) -> tuple[int, int] | None:
    """Locate a private key's whole PEM file in base64, as Kubernetes keeps it.

    A certificate starts alike, and is left alone.
    """
    return match.span() if b"PRIVATE KEY" in binascii.a2b_base64(match.group()[:48]) else None


PEM_RULES = (
    Rule("private-key", "-----BEGIN " + _LABEL, ("PRIVATE KEY(?: BLOCK)?-",), _from_beginning),
    Rule("private-key", "-----END " + _LABEL, ("PRIVATE KEY(?: BLOCK)?-",), _from_end),
    Rule("private-key", "LS0tLS1CRUdJTi[A-Za-z0-9+/]{50,}=*", ("LS0tLS1CRUdJTi",), _encoded_again),
)
