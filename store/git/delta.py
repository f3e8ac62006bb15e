"""Store an object as git's delta against a similar one."""

import re
import zlib
from collections.abc import Iterator, Mapping

from cly.store.git.batch import ID_BYTES, REF_DELTA, encode_header, entry_header
from cly.store.git.objects import TREE

_MOST_COPIED, _MOST_INSERTED = 0xFFFF, 0x7F
_REACH = 64 << 10
UNESCAPED_RUN = re.compile(rb'[^"\\\n\t]{24,}')
_LINES = re.compile(rb"[^\n]*\n|[^\n]+")
_TREE_ENTRIES = re.compile(rb"[^\0]*\0.{20}|.+", re.DOTALL)


def delta_entry(kind: int, data: bytes, base_oid: str, base: bytes, *, quoted: bool) -> bytes:
    """Return the pack entry. `quoted` says that the base has the same text inside JSON strings."""
    from dulwich.pack import apply_delta

    steps = _from_quoted(data, base) if quoted else _instructions(kind, data, base)
    delta = b"".join([_varint(len(base)), _varint(len(data)), *steps])
    if b"".join(apply_delta(base, delta)) != data:  # This is about to be the only copy.
        raise AssertionError(f"A delta against {base_oid} does not give its object back.")
    return _header(len(delta), base_oid) + zlib.compress(delta)


def base_of(entry: bytes) -> str | None:
    """Return the id of the base, if the entry is a delta that names one."""
    kind, _, length = entry_header(entry)
    return entry[length : length + ID_BYTES].hex() if kind == REF_DELTA else None


def naming_its_base(entry: bytes, offset: int, oids: Mapping[int, str]) -> bytes:
    """Turn git's delta by offset into one by id, which stays right in any other pack."""
    _, size, at = entry_header(entry)
    distance = entry[at] & 0x7F
    while entry[at] & 0x80:
        at += 1
        distance = (distance + 1) << 7 | entry[at] & 0x7F
    return _header(size, oids[offset - distance]) + entry[at + 1 :]


def _header(size: int, base_oid: str) -> bytes:
    return encode_header(REF_DELTA, size) + bytes.fromhex(base_oid)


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
