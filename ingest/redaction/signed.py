"""Replace signed or encrypted reasoning that held a secret. Providers refuse an edited block."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cly.ingest.redaction.json_lines import STRING
from cly.ingest.redaction.spans import Span, spliced

_SEAL = re.compile(rb'(?:ignature|ncrypted_content|ncryptedContent|Opaque|"encrypted)"\s*:\s*"[^"]')
_TOKEN = re.compile(STRING + rb"|[{}\[\]:,]|[\w.+-]+")
_COMMA_AFTER = re.compile(rb"\s*,\s*")

Edit = tuple[int, int, bytes]


@dataclass
class _Container:
    start: int
    is_list: bool
    end: int = 0
    in_list: bool = False
    key: bytes = b""
    values: dict[bytes, tuple[int, int]] = field(default_factory=dict)


def holds_seal(line: bytes) -> bool:
    return any(word in line for word in (b"ignature", b"ncrypted", b"Opaque")) and bool(
        _SEAL.search(line)
    )


def drop_broken_seal(line: bytes, secrets: list[Span]) -> bytes | None:
    """Return the line without its first sealed block that holds one of `secrets`.

    Return None if it has no such block.
    """
    for block in _objects(line) if holds_seal(line) else ():
        if _touches(secrets, (block.start, block.end)) and (edits := _unseal(line, block, secrets)):
            return spliced(line, sorted(edits))
    return None


def sealed_blocks(line: bytes) -> list[tuple[int, int]]:
    """Return the start and end of each signed or encrypted block."""
    found = []
    for block in _objects(line) if holds_seal(line) else ():
        values = block.values
        kind = line[slice(*values.get(b"type", (0, 0)))]
        is_reasoning = kind in (b'"thinking"', b'"think"', b'"reasoning"') or b"thought" in values
        is_signed = is_reasoning and _SEAL.search(line, block.start, block.end)
        if is_signed or b"thoughtSignature" in values:
            found.append((block.start, block.end))
    return found


def _touches(secrets: list[Span], place: tuple[int, int]) -> bool:
    return any(place[0] <= secret.start < place[1] for secret in secrets)


def _unseal(line: bytes, block: _Container, secrets: list[Span]) -> list[Edit]:
    def value(key: bytes) -> bytes:
        start, end = block.values.get(key, (0, 0))
        return line[start : min(end, start + 64)]

    def sealed(*keys: bytes) -> list[bytes]:
        return [key for key in keys if value(key) not in (b"", b'""', b"null")]

    kind = value(b"type")
    is_thought = kind in (b'"thinking"', b'"think"') or value(b"thought") == b"true"
    if is_thought and sealed(b"signature", b"thinkingSignature", b"thoughtSignature", b"encrypted"):
        return [_removal(line, block)]
    if kind == b'"reasoning"' and sealed(b"encrypted_content"):
        # Codex keeps an item of a type that it does not know out of what it sends.
        return [(block.start, block.end, b'{"type":"other"}')]
    if kind == b'"reasoning"' and _SEAL.search(line, *block.values.get(b"metadata", (0, 0))):
        # OpenCode's parts are rows, which cannot go; it leaves out an empty one.
        blanks = {b"metadata": b"{}", b"text": b'""'}
        return [(*block.values[key], blanks[key]) for key in sealed(*blanks)]
    if sealed(b"thoughtSignature") and value(b"thoughtSignature") != _UNSIGNED_CALL:
        return [(*block.values[b"thoughtSignature"], _UNSIGNED_CALL)]
    seals = sealed(b"reasoningOpaque", b"encryptedContent")
    if seals and _touches(secrets, block.values.get(b"reasoningText", (0, 0))):
        return [(*block.values[key], b'""') for key in (*seals, b"reasoningText")]
    return []


# Gemini requires a signature on a tool call, and documents this one for calls that it did not make.
_UNSIGNED_CALL = b'"skip_thought_signature_validator"'


def _removal(line: bytes, block: _Container) -> Edit:
    if not block.in_list:
        return block.start, block.end, b"{}"
    if comma := _COMMA_AFTER.match(line, block.end):
        return block.start, comma.end(), b""
    before = line[: block.start].rstrip()
    return len(before) - before.endswith(b","), block.end, b""


def _objects(line: bytes) -> Iterator[_Container]:
    """Yield each object that opens and closes on this line, inner ones first."""
    stack = [_Container(0, is_list=False)]
    previous = (0, 0)
    for token in _TOKEN.finditer(line):
        start, end = token.span()
        sign = line[start : start + 1]
        if sign in b"{[":
            stack.append(_Container(start, sign == b"[", in_list=stack[-1].is_list))
        elif sign == b":":
            stack[-1].key = line[previous[0] + 1 : previous[1] - 1]
        elif sign != b",":
            if sign in b"}]" and len(stack) > 1:
                closed = stack.pop()
                start, closed.end = closed.start, end
                if not closed.is_list:
                    yield closed
            if stack[-1].key:
                stack[-1].values[stack[-1].key] = (start, end)
                stack[-1].key = b""
            previous = (start, end)
