"""Find the secrets in one line of JSON without decoding and encoding the rest of it."""

import re
from bisect import bisect_left, bisect_right
from typing import Any

from cly.ingest.redaction import pem
from cly.ingest.redaction.assignments import ASSIGNMENT
from cly.ingest.redaction.escapes import Unescaped
from cly.ingest.redaction.finder import Finder
from cly.ingest.redaction.named_values import NamedValues, splits_escape
from cly.ingest.redaction.settings import RANDOM_KEY
from cly.ingest.redaction.spans import Span, merged, outside_markers
from cly.ingest.redaction.web import (
    AUTHORIZATION,
    COOKIE_HEADER,
    ENCODED_LOGIN,
    OTHER_AUTHORIZATION,
)

STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
# A string, or a key with its string value, and the numbers and punctuation before it.
_BETWEEN = rb"(?:[\s\d\[\]{},:.eE+\x00\xef\xbb\xbf-]++|true|false|null|NaN|Infinity)*+"
_MEMBER = re.compile(_BETWEEN + rb'("[^"]*+")(?:\s*:\s*("[^"]*+"))?')
_REST = re.compile(_BETWEEN)
_NEXT_ELEMENT = re.compile(rb"\s*,\s*(" + STRING + b")")
# A marker in one of these would merge messages, or hide the session from an exclusion.
_OWN_FIELD = re.compile(
    rb'"(?:(?:\w*_)?(?:id|uuid)|\w+(?:Id|ID|Uuid|UUID)|cwd|directory|model|timestamp|type|role)"'
)
_LONGEST_PAIR = 8192
_OF_PAIRS = (AUTHORIZATION, OTHER_AUTHORIZATION, ENCODED_LOGIN, ASSIGNMENT, RANDOM_KEY)


def find_in_line(line: bytes, finder: Finder) -> list[Span]:
    """Return spans inside the line's strings. A line that is not JSON is searched as plain text."""
    hits = [hit for each in finder.scanner.patterns(line) if (hit := each.search(line))]
    if not hits and not finder.untriggered:
        return []
    if (members := _members(line)) is None:
        return finder.find(line, 0, len(line), escaped=False)
    if not finder.untriggered:
        members = _touched(line, members, hits)
    return merged(span for member in members for span in _in_member(line, member, finder))


def _touched(line: bytes, members: list[re.Match[bytes]], hits: list[Any]) -> list[re.Match[bytes]]:
    """Return the members that these hits, or later ones of the same patterns, reach into."""
    ends = [member.end() for member in members]
    touched: set[int] = set()
    for hit in hits:
        while hit:
            last = bisect_left(ends, hit.end())
            touched.update(range(bisect_right(ends, hit.start()), last + 1))
            hit = hit.re.search(line, ends[last]) if last < len(ends) else None
    return [member for number, member in enumerate(members) if number in touched]


def repeated_in_line(line: bytes, named: NamedValues) -> list[Span]:
    """Return where named values stand in the line's strings, except in the record's own fields."""
    if (members := _members(line)) is None:
        return named.find(line)
    strings = [
        member.span(group)
        for member in members
        for group in (1, 2)
        if member[group] and not (member[2] and _OWN_FIELD.fullmatch(member[1]))
    ]
    spans = []
    for span in named.find(line):
        at = bisect_left(strings, (span.start, 0))
        is_inside = at and span.end < strings[at - 1][1]
        if is_inside and not (splits_escape(line, span.start) or splits_escape(line, span.end)):
            spans.append(span)
    return spans


def _members(line: bytes) -> list[re.Match[bytes]] | None:
    """Return each string, or key with its string value; or None if the line is not JSON."""
    # With the escaped quotes out of the way, a string is found several times as fast.
    masked = line.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    members = []
    position = 0
    while member := _MEMBER.match(masked, position):
        members.append(member)
        position = member.end()
    return members if _REST.fullmatch(masked, position) else None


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
    """Find a private key with one string for each of its lines, as in the patch of an edit."""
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
