"""Parse JSON with comments, with positions, so that an edit leaves every other character alone."""

import json
import re
from dataclasses import dataclass, field

_TRIVIA = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(
    r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
    r"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null"
)
_NEWLINE = re.compile(r"\r\n|\n|\r")
_SPACE = " \t\r\n"
_CLOSERS = {"{": "}", "[": "]"}
_DEEPEST = 200


class Malformed(ValueError):
    def __init__(self, text: str, position: int, cause: str) -> None:
        lines = _NEWLINE.split(text[:position])
        super().__init__(f"line {len(lines)}, column {len(lines[-1]) + 1}: {cause}")


@dataclass
class Node:
    """This is a value. As a member of an object it also has a key, where `lead` points."""

    kind: str  # "{", "[" or "" for a scalar
    start: int
    end: int = 0
    lead: int = 0
    comma: int | None = None
    key: str | None = None
    scalar: object = None
    items: list["Node"] = field(default_factory=list)

    def get(self, key: str) -> "Node | None":
        """Return the last member with this key, as the agents' own parsers do."""
        return next((item for item in reversed(self.items) if item.key == key), None)

    def value(self) -> object:
        if self.kind == "{":
            return {item.key: item.value() for item in self.items}
        return [item.value() for item in self.items] if self.kind else self.scalar


def parse(text: str) -> Node:
    root = _value(text, _skip(text, 0), 0)
    if (rest := _skip(text, root.end)) < len(text):
        raise Malformed(text, rest, "unexpected text after the end")
    return root


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def newline_of(text: str) -> str:
    return found[0] if (found := _NEWLINE.search(text)) else "\n"


def append(text: str, parent: Node, key: str | None, value: object) -> str:
    """Add a last member or element, in the layout that the file already has."""
    close = parent.end - 1
    at = len(text[:close].rstrip(_SPACE))
    last = parent.items[-1] if parent.items else None
    name = "" if key is None else f"{json.dumps(key)}: "
    if last and not _NEWLINE.search(text, parent.start, close):
        item = f" {name}{json.dumps(value)}"
    else:
        newline, outer = newline_of(text), _indent_at(text, parent.start)
        step = found[1] if (found := re.search(r'[\r\n]([ \t]+)"', text)) else "  "
        inner = _indent_at(text, last.lead) if last else outer + step
        item = f"\n{name}{json.dumps(value, indent=step)}".replace("\n", newline + inner)
        if not last and not _NEWLINE.search(text, at, close):
            item += newline + outer
    if not last:
        return text[:at] + item + text[at:]
    if last.comma is not None:
        return f"{text[:at]}{item},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{item}{text[at:]}"


def remove(text: str, parent: Node, item: Node) -> str:
    """Take out a member or element with its comma: the reverse of `append`."""
    before, after = text[: item.lead], text[item.end :]
    index = parent.items.index(item)
    if item.comma is not None:
        after = text[item.end : item.comma] + text[item.comma + 1 :]
    elif index and (comma := parent.items[index - 1].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    trimmed = before.rstrip(_SPACE)
    if len(trimmed) == parent.start + 1 and after.lstrip(_SPACE).startswith(_CLOSERS[parent.kind]):
        return trimmed + after.lstrip(_SPACE)
    joins_lines = _NEWLINE.search(before, len(trimmed)) and not _NEWLINE.match(after)
    follows_comment = "//" in _NEWLINE.split(trimmed)[-1]
    return (before if joins_lines and follows_comment else trimmed) + after


def replace(text: str, node: Node, value: object) -> str:
    return text[: node.start] + json.dumps(value) + text[node.end :]


def _indent_at(text: str, position: int) -> str:
    line = _NEWLINE.split(text[:position])[-1]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _skip(text: str, position: int) -> int:
    return found.end() if (found := _TRIVIA.match(text, position)) else position


def _value(text: str, start: int, depth: int) -> Node:
    if text[start : start + 1] in _CLOSERS:
        return _container(text, start, depth + 1)
    if not (found := _SCALAR.match(text, start)):
        is_string = text.startswith('"', start)
        cause = "this string has no end or a bad escape" if is_string else "expected a value"
        raise Malformed(text, start, cause)
    word = found[0]
    scalar = float(word) if len(word) > 100 and word[0] != '"' else json.loads(word)
    return Node("", start, found.end(), lead=start, scalar=scalar)


def _container(text: str, start: int, depth: int) -> Node:
    if depth > _DEEPEST:
        raise Malformed(text, start, "nested too deeply")
    node, closer = Node(text[start], start, lead=start), _CLOSERS[text[start]]
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        if node.items and node.items[-1].comma is None:
            raise Malformed(text, at, f"expected a comma or {closer}")
        item = _member(text, at, depth) if node.kind == "{" else _value(text, at, depth)
        node.items.append(item)
        at = _skip(text, item.end)
        if text.startswith(",", at):
            item.comma, at = at, _skip(text, at + 1)
    node.end = at + 1
    return node


def _member(text: str, start: int, depth: int) -> Node:
    if not text.startswith('"', start):
        raise Malformed(text, start, "expected a key in double quotes, or }")
    key = _value(text, start, depth)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise Malformed(text, colon, "expected a colon")
    member = _value(text, _skip(text, colon + 1), depth)
    member.key, member.lead = str(key.scalar), start
    return member
