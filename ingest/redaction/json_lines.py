"""Finding the secrets in one line of JSON without decoding and encoding the rest of it."""

import re

from cly.ingest.redaction import pem
from cly.ingest.redaction.assignments import ASSIGNMENT
from cly.ingest.redaction.escapes import Unescaped
from cly.ingest.redaction.finder import Finder
from cly.ingest.redaction.scanner import Scanner
from cly.ingest.redaction.spans import Span, merged, outside_markers
from cly.ingest.redaction.web import AUTHORIZATION, COOKIE_HEADER, ENCODED_LOGIN

STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
# A string, or a key with its string value, and the numbers and punctuation before it.
_BETWEEN = rb"(?:[\s\d\[\]{},:.eE+\x00\xef\xbb\xbf-]++|true|false|null|NaN|Infinity)*+"
_MEMBER = re.compile(_BETWEEN + b"(" + STRING + rb")(?:\s*:\s*(" + STRING + b"))?")
_REST = re.compile(_BETWEEN)
_NEXT_ELEMENT = re.compile(rb"\s*,\s*(" + STRING + b")")
_LONGEST_PAIR = 8192
_OF_PAIRS = (AUTHORIZATION, ENCODED_LOGIN, ASSIGNMENT)


def find_in_line(line: bytes, finder: Finder, scanner: Scanner) -> list[Span]:
    """Spans inside the line's strings. A line that is not JSON is searched as plain text."""
    members = []
    position = 0
    hit = scanner.search(line)
    while member := _MEMBER.match(line, position):
        position = member.end()
        if finder.untriggered or (hit and hit[0] < position):
            members.append(member)
            if hit and hit[1] <= position:
                hit = scanner.search(line, position)
    if not _REST.fullmatch(line, position):
        return finder.find(line, 0, len(line), escaped=False)
    return merged(span for member in members for span in _in_member(line, member, finder))


def _in_member(line: bytes, member: re.Match[bytes], finder: Finder) -> list[Span]:
    start, end = member.span(1)
    spans = finder.find(line, start + 1, end - 1, escaped=True)
    if member.start(2) < 0:
        return spans + _key_as_list(line, start, end)
    value_start, value_end = member.span(2)
    spans += finder.find(line, value_start + 1, value_end - 1, escaped=True)
    if value_end - start < _LONGEST_PAIR:
        # The key names the value: all of it, or each cookie in it.
        pair = line[start:value_end]
        whole = outside_markers(pair, [span for rule in _OF_PAIRS for span in rule.find(pair)])
        named = [span for span in whole if span.end == len(pair) - 1]
        if b"cookie" in member[1].lower():
            named += outside_markers(pair, list(COOKIE_HEADER.find(pair)))
        spans += (span.moved(start) for span in named if span.start > value_start - start)
    return spans


def _key_as_list(line: bytes, start: int, end: int) -> list[Span]:
    """A private key with one string for each of its lines, as in the patch of an edit."""
    if end - start > 300 or not pem.leaves_key_open(line[start + 1 : end - 1]):
        return []
    spans: list[Span] = []
    while element := _NEXT_ELEMENT.match(line, end):
        start, end = element.span(1)
        inside = Unescaped(line[start + 1 : end - 1])
        text = inside.text.rstrip(b"\n")
        if body := pem.body_of(text) or pem.short_body_of(text):
            [span] = inside.in_source([Span(*body, "private-key")])
            spans.append(span.moved(start + 1))
        elif not pem.is_header(text):
            break
    return spans
