"""Recognise one text in two copies that different redaction rules have been applied to."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from cly.store.model import Message

MARKER_START = "[REDACTED:"

_MARKER = re.compile(r"\[REDACTED:([a-z0-9-]{1,32})\]")
_SPACE, _LINE_END = re.compile(r"\s"), re.compile("\n")
_MOST_TRIES, _MOST_ENDS = 5000, 200
_KEY_LETTERS = 48
_TELLING_LETTERS = 8


def differ_by_redaction(one: Message, other: Message) -> bool:
    """Return whether the two say the same, where one has markers for words of the other."""
    first, second = one.content.strip(), other.content.strip()
    has_marker = MARKER_START in first or MARKER_START in second
    return one.role == other.role and has_marker and hide_both(first, second) is not None


def hide_both(one: str, other: str) -> str | None:
    """Return the text with all that either copy hides, or None if these are two texts."""
    waiting, tried = [(0, 0, "")], set[tuple[int, int]]()
    while waiting and len(tried) < _MOST_TRIES:
        i, j, done = waiting.pop()
        if (i, j) in tried:
            continue
        tried.add((i, j))
        mine, theirs = _MARKER.search(one, i), _MARKER.search(other, j)
        plain = min(
            (mine.start() if mine else len(one)) - i, (theirs.start() if theirs else len(other)) - j
        )
        if one[i : i + plain] != other[j : j + plain]:
            continue
        i, j, done = i + plain, j + plain, done + one[i : i + plain]
        if (i, j) == (len(one), len(other)):
            return done
        ways = []
        if mine and mine.start() == i:
            if theirs and theirs.start() == j:
                ways.append((mine.end(), theirs.end(), done + min(mine[0], theirs[0])))
            ways += [(mine.end(), end, done + mine[0]) for end in _ends(mine, other, j)]
        if theirs and theirs.start() == j:
            ways += [(end, theirs.end(), done + theirs[0]) for end in _ends(theirs, one, i)]
        waiting += reversed(ways)
    return None


def _ends(marker: re.Match[str], text: str, start: int) -> list[int]:
    """Return where the secret that begins at `start` in the other copy could end."""
    may_have_spaces = marker[1] == "custom" or text[start - 1 : start] in ("'", '"')
    stop = (_LINE_END if may_have_spaces else _SPACE).search(text, start)
    last = stop.start() if stop and marker[1] != "private-key" else len(text)
    following = marker.string[marker.end() : marker.end() + 1]
    if not following:
        return [last] if start < last == len(text) else []
    found = re.compile(re.escape(following)).finditer(text, start + 1, last + 1)
    return [each.start() for each in islice(found, _MOST_ENDS)]


class HiddenLines:
    """The lines that one copy has with markers hide the same lines in another copy."""

    def __init__(self, hidden: Iterable[str], shown: Iterable[str]) -> None:
        """Take the lines of both copies. Only those that differ are looked at later."""
        self._known = set[int]()
        marked = []
        for number, line in enumerate(hidden):
            self._known.add(hash(line))
            if MARKER_START in line:
                marked.append((number, line))
        shared = set(map(hash, shown)) if marked else set()
        # By their first letters, so that a long log is not compared line with line.
        self._lines: dict[str, list[tuple[int, str]]] = {}
        for number, line in marked:
            if hash(line) not in shared:
                self._lines.setdefault(_key(line), []).append((number, line))

    def __bool__(self) -> bool:
        return bool(self._lines)

    def hide(self, lines: Iterable[str]) -> Iterator[str]:
        """Yield the other copy's lines. Each hidden line is used once."""
        for number, line in enumerate(lines):
            yield line if hash(line) in self._known else self._hide(number, line)

    def _hide(self, number: int, line: str) -> str:
        key = _key(line)
        near = [self._lines.get(key, []), self._lines.get("", [])] if key else self._lines.values()
        for group, (place, hidden) in chain.from_iterable(((g, h) for h in g) for g in near):
            start = min(hidden.find(MARKER_START), len(line.partition(MARKER_START)[0]))
            if hidden[:start] != line[:start] or not (both := hide_both(hidden, line)):
                continue
            # A line that is little but a marker would fit any other.
            if place == number or len(_MARKER.sub("", both).strip()) >= _TELLING_LETTERS:
                group.remove((place, hidden))
                return both
        return line


def _key(line: str) -> str:
    is_marked = MARKER_START in line[: _KEY_LETTERS + len(MARKER_START)]
    return "" if is_marked else line[:_KEY_LETTERS]
