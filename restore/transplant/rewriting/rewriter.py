"""Replace whole paths and names in one pass over a transcript, the longest first."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cly.restore.transplant.rewriting.context import Context
from cly.restore.transplant.rewriting.spellings import (
    Spelling,
    is_windows,
    normalized,
    respell,
    spellings,
)

_MOST_RESIDUALS = 50
_SHORTEST_WORD = 8

# What continues a name. A full stop does so only where more follows.
_GOES_ON = rb"\.*(?:[\w+@~\x80-\xff-]|%%[0-9A-Fa-f]{2}|%s)"
# A path starts after no name and no separator, or after an escape that only ends in a letter.
_STARTS = (
    rb"(?:(?<![\w.+~/\\\x80-\xff-])|(?<=\\[nrt])|(?<=\\u00[01][0-9A-Fa-f])|(?<=file://)"
    rb"|(?<=\[[0-9]m)|(?<=[\[;][0-9]{2}m)|(?<=[ \"']-[IL])|(?<=\xe3\x80[\x81\x82\x8c]))"
)
# In a container the home or the directory is often one word, and `</root>` is no path.
_NO_CLOSING_TAG = rb"(?!(?<=<)\\?/[\w.-]+>)"
_COMPONENT = rb"(?:[^\s\"'`\\/<>|:*?,;()\[\]{}]|%s)+"
_REST = re.compile(rb"(?:[^\s\"'`\\<>|:*?,;()\[\]{}]|\\\\+|\\/|\\u(?!00[0-7])){0,300}")


class Renames(NamedTuple):
    paths: Mapping[str, str] = {}  # A path mapped to itself shields what is below it.
    directory: str = ""  # `DIRECTORY-worktrees/x` is left alone, although the home is in it.
    folders: Mapping[str, str] = {}  # one component, such as an encoded directory
    words: Mapping[str, str] = {}  # ids and hashes

    def changes_anything(self) -> bool:
        tables = (self.paths, self.folders, self.words)
        return any(old != new for table in tables for old, new in table.items())


class _Rule(NamedTuple):
    pattern: bytes
    length: int
    # The new text and separator at each depth. Empty for a place that is only reported.
    new: Mapping[int, tuple[bytes, bytes]]
    depth: int | None = 1
    separator: bytes = b""  # set where the components that follow need another one
    is_path: bool = False


class Rewriter:
    """A rewriter applies renames to text.

    It collects in `residuals` the origin's paths that it had to leave.
    """

    def __init__(self, renames: Renames) -> None:
        self._renames = renames
        self._passes: dict[bool, _Pass] = {}
        self.residuals: dict[str, None] = {}

    def rewrite(self, chunks: Iterable[bytes], *, is_json: bool) -> Iterator[bytes]:
        """Rewrite the paths in `chunks`, each of which must end on a line end."""
        if not self._renames.changes_anything():
            return iter(chunks)
        if is_json not in self._passes:
            self._passes[is_json] = _Pass(self._renames, is_json, self.residuals)
        return map(self._passes[is_json].rewrite, chunks)


class _Pass:
    """This is one pass of the renames over JSON or plain text.

    It finds candidates with `bytes.find`, which is many times as fast as an alternation.
    """

    def __init__(self, renames: Renames, is_json: bool, residuals: dict[str, None]) -> None:
        self._is_json, self._residuals = is_json, residuals
        paths, names = (
            sorted(rules, key=lambda each: -each[1].length)
            for rules in (_path_rules(renames, int(is_json)), _name_rules(renames))
        )
        found = [*paths, *names]
        self._rules = [rule for _, rule in found]
        any_path = b"%s%s(?:%s)" % (_STARTS, _NO_CLOSING_TAG, _any_of(paths))
        self._match = re.compile(b"%s|%s" % (any_path, _any_of(names))).match
        texts = {text for text, _ in found}
        shortest = {t for t in texts if not any(t != o and t.startswith(o) for o in texts)}
        # `file:///home/x` is found through `/home/x`, which saves a search.
        self._urls = {t for t in shortest if t.startswith(b"file://") and t[7:] in shortest}
        self._needles = sorted(shortest - self._urls)

    def rewrite(self, chunk: bytes) -> bytes:
        pieces: list[bytes] = []
        done = seen = 0
        context = Context(chunk) if self._is_json else None
        for start in self._candidates(chunk):
            if start < seen or not (found := self._match(chunk, start)):
                continue
            rule, seen = self._rules[(found.lastindex or 1) - 1], found.end()
            if not rule.new or (context and context.is_sealed(start)):
                self._report(rule, chunk, start, seen)
                continue
            depth = rule.depth if rule.depth is not None else context.depth(start) if context else 0
            text, separator = rule.new[depth]
            if rule.separator:
                text += chunk[start + rule.length : seen].replace(rule.separator, separator)
            pieces += (chunk[done:start], text)
            done = seen
        return b"".join([*pieces, chunk[done:]]) if pieces else chunk

    def _candidates(self, chunk: bytes) -> list[int]:
        starts, find = [], chunk.find
        for needle in self._needles:
            at = -1
            while (at := find(needle, at + 1)) >= 0:
                starts.append(at)
                if self._urls and chunk.endswith(b"file://", 0, at):
                    starts.append(at - 7)
        return sorted(starts)

    def _report(self, rule: _Rule, chunk: bytes, start: int, end: int) -> None:
        if rule.is_path and len(self._residuals) < _MOST_RESIDUALS:
            rest = _REST.match(chunk, end)
            text = chunk[start : rest.end() if rest else end].decode(errors="replace")
            text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: _letter(code[1]), text)
            text = re.sub(r"\\+", r"\\", text.replace("\\/", "/"))
            self._residuals[text.rstrip(".\\")] = None


def _any_of(rules: list[tuple[bytes, _Rule]]) -> bytes:
    return b"|".join(b"(%s)" % rule.pattern for _, rule in rules) or b"(?!)"


def _letter(digits: str) -> str:
    return "\ufffd" if 0xD800 <= int(digits, 16) < 0xE000 else chr(int(digits, 16))


def _path_rules(renames: Renames, least_depth: int) -> Iterator[tuple[bytes, _Rule]]:
    directory = normalized(renames.directory)
    for old, new in renames.paths.items():
        old, new = normalized(old), normalized(new) or new
        for spelling in spellings(old, least_depth) if old else ():
            start = re.escape(spelling.text)
            yield spelling.text, _path_rule(start, spelling, old, new, least_depth)
            if old == directory and old != new:
                yield spelling.text, _Rule(start, len(spelling.text), {}, is_path=True)


def _path_rule(start: bytes, spelling: Spelling, old: str, new: str, least_depth: int) -> _Rule:
    letter = _escaped_letter(spelling.separator)
    pattern, length = start + b"(?!%s)" % (_GOES_ON % letter), len(spelling.text)
    if old == new:
        return _Rule(pattern, length, {})
    by_depth = {depth: respell(new, spelling, depth) for depth in (least_depth, least_depth + 1)}
    is_alike = len(set(by_depth.values())) == 1
    depth = least_depth if is_alike else spelling.depth
    if is_windows(old) == is_windows(new) or spelling.form == "url":
        return _Rule(pattern, length, by_depth, depth, is_path=True)
    pattern += b"(?:%s%s)*+" % (re.escape(spelling.separator), _COMPONENT % letter)
    return _Rule(pattern, length, by_depth, depth, spelling.separator, is_path=True)


def _escaped_letter(separator: bytes) -> bytes:
    """Match a letter as JSON escapes it, with fewer backslashes than a separator has."""
    most = 2 if separator.endswith(b"/") else len(separator) // 2
    return rb"\\{1,%d}u(?!00[0-7])[0-9A-Fa-f]{4}" % most if most else b"(?!)"


def _name_rules(renames: Renames) -> Iterator[tuple[bytes, _Rule]]:
    for table, before, after in (
        (renames.folders, rb"(?<![\w-])", rb"(?!%s)" % (_GOES_ON % _escaped_letter(b"/"))),
        (renames.words, rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))", rb"(?![A-Za-z0-9])"),
    ):
        for old, new in table.items():
            # A short one would be taken for a flag or a word, unless it stands alone.
            bounds = (
                (before, after) if len(old) >= _SHORTEST_WORD else (rb'(?<=["/])', rb'(?=["/.])')
            )
            if old and old != new:
                pattern = re.escape(old.encode()).join(bounds)
                yield old.encode(), _Rule(pattern, len(old), {1: (new.encode(), b"")})
