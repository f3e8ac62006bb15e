"""Storing an object as git's delta against a similar one."""

import re
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

from cly.store.git.commits import Commit
from cly.store.git.objects import TREE, Node, Readable, read_tree

_REF_DELTA = 7
_LONGEST_CHAIN = 24
_MOST_COPIED, _MOST_INSERTED = 0xFFFF, 0x7F
_REACH = 64 << 10
UNESCAPED_RUN = re.compile(rb'[^"\\\n\t]{24,}')
_LINES = re.compile(rb"[^\n]*\n|[^\n]+")
_TREE_ENTRIES = re.compile(rb"[^\0]*\0.{20}|.+", re.DOTALL)


def later_states(objects: Readable, commits: Mapping[str, Commit]) -> dict[str, str]:
    """For each object that a commit replaced, what took its path. The chains are short, and end."""
    bases: dict[str, str] = {}
    depths: dict[str, int] = {}
    entries_of = lru_cache(64)(partial(read_tree, objects))

    def compare(old: Node, new: Node) -> None:
        if old.kind != new.kind or old == new or old.oid in depths:
            return
        depth = depths.setdefault(new.oid, 0) + 1
        depths[old.oid] = depth if depth <= _LONGEST_CHAIN else 0
        if depths[old.oid]:
            bases[old.oid] = new.oid
        if old.kind == TREE:
            later = entries_of(new.oid)
            for name, node in entries_of(old.oid).items():
                compare(node, later.get(name, node))

    for commit in reversed(list(commits.values())):
        for parent in commit.parents:
            compare(Node(TREE, commits[parent].tree), Node(TREE, commit.tree))
    return bases


def delta_entry(kind: int, data: bytes, base_oid: str, base: bytes, *, quoted: bool) -> bytes:
    """`quoted` says that the base has the same text inside JSON strings."""
    steps = _from_quoted(data, base) if quoted else _instructions(kind, data, base)
    delta = b"".join([_varint(len(base)), _varint(len(data)), *steps])
    first = _REF_DELTA << 4 | len(delta) & 0x0F
    header = bytes([first | 0x80]) + _varint(len(delta) >> 4) if len(delta) >> 4 else bytes([first])
    return header + bytes.fromhex(base_oid) + zlib.compress(delta)


def _instructions(kind: int, data: bytes, base: bytes) -> Iterator[bytes]:
    if base.startswith(data):
        yield from _copy(0, len(data))
        return
    records = _TREE_ENTRIES if kind == TREE else _LINES
    offsets = {found[0]: found.start() for found in records.finditer(base)}
    start = end = 0
    for record in records.findall(data):
        if base.startswith(record, end):
            end += len(record)
            continue
        yield from _copy(start, end)
        start = end
        if record in offsets:
            start, end = offsets[record], offsets[record] + len(record)
            continue
        yield from _insert(record)
    yield from _copy(start, end)


def _from_quoted(data: bytes, base: bytes) -> Iterator[bytes]:
    done = position = 0
    for run in UNESCAPED_RUN.finditer(data):
        at = base.find(run[0], position, position + _REACH)
        if at >= 0:
            yield from _insert(data[done : run.start()])
            done, position = run.end(), at + len(run[0])
            yield from _copy(at, position)
    yield from _insert(data[done:])


def _insert(data: bytes) -> Iterator[bytes]:
    for at in range(0, len(data), _MOST_INSERTED):
        piece = data[at : at + _MOST_INSERTED]
        yield bytes([len(piece)]) + piece


def _copy(start: int, end: int) -> Iterator[bytes]:
    for at in range(start, end, _MOST_COPIED):
        yield b"\xbf" + at.to_bytes(4, "little") + min(_MOST_COPIED, end - at).to_bytes(2, "little")


def _varint(number: int) -> bytes:
    groups = bytearray()
    while number >> 7:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*groups, number])
