"""Write and search pack indexes. Importing dulwich would take a sixth of a small capture."""

import hashlib
import mmap
import struct
from collections import Counter
from collections.abc import Container, Mapping
from itertools import accumulate
from pathlib import Path
from threading import Lock
from weakref import WeakSet

from cly.store.git.batch import Place

_MAGIC = b"\xfftOc\0\0\0\2"
_FAN_OUT = struct.Struct(">256L")
_NAMES_AT = len(_MAGIC) + _FAN_OUT.size
_NAME_BYTES = 20
_IS_LARGE = 1 << 31  # The other bits then give a place in the table of 64-bit offsets.
_OPEN: "WeakSet[PackIndex]" = WeakSet()
_OPEN_LOCK = Lock()


def encode_index(places: Mapping[str, Place], pack_checksum: bytes) -> bytes:
    oids = sorted(places)
    names = bytes.fromhex("".join(oids))
    by_first_byte = Counter(names[::_NAME_BYTES])
    offsets, large = [places[oid].offset for oid in oids], list[int]()
    for number, offset in enumerate(offsets):
        if offset >= _IS_LARGE:
            offsets[number] = _IS_LARGE | len(large)
            large.append(offset)
    fan_out = _FAN_OUT.pack(*accumulate(by_first_byte[byte] for byte in range(256)))
    checksums = [places[oid].crc for oid in oids]
    numbers = struct.pack(f">{2 * len(oids)}L{len(large)}Q", *checksums, *offsets, *large)
    content = b"".join([_MAGIC, fan_out, names, numbers, pack_checksum])
    return content + hashlib.sha1(content, usedforsecurity=False).digest()


class PackIndex:
    """This is a pack's index file, searched in place.

    Opening a file that is cut short or of another version raises ValueError.
    """

    def __init__(self, pack: Path) -> None:
        self.pack = pack
        self._mapped: mmap.mmap | bytes = map_file(pack.with_suffix(".idx"))
        if self._mapped[: len(_MAGIC)] != _MAGIC or len(self._mapped) < _NAMES_AT:
            raise ValueError("not an index of version 2")
        self._before = (0, *_FAN_OUT.unpack_from(self._mapped, len(_MAGIC)))
        self._offsets_at = _NAMES_AT + (_NAME_BYTES + 4) * self._before[-1]
        self._large_at = self._offsets_at + 4 * self._before[-1]
        if len(self._mapped) < self._large_at:
            raise ValueError("cut short")
        with _OPEN_LOCK:
            _OPEN.add(self)

    def unmap(self) -> None:
        """Let go of the file, and answer from a copy."""
        self._mapped = self._mapped[:]

    def offset_of(self, name: bytes) -> int | None:
        start = _NAMES_AT + _NAME_BYTES * self._before[name[0]]
        end = _NAMES_AT + _NAME_BYTES * self._before[name[0] + 1]
        found = self._mapped.find(name, start, end)
        while found >= 0 and (found - start) % _NAME_BYTES:
            found = self._mapped.find(name, found + 1, end)
        if found < 0:
            return None
        offset = self._number(self._offsets_at + (found - _NAMES_AT) // _NAME_BYTES * 4, 4)
        is_large = offset & _IS_LARGE
        return self._number(self._large_at + 8 * (offset - _IS_LARGE), 8) if is_large else offset

    def _number(self, at: int, size: int) -> int:
        return int.from_bytes(self._mapped[at : at + size])


def unmap_indexes(packs: Container[Path]) -> None:
    """Let go of these packs' indexes throughout this process: Windows deletes no mapped file."""
    with _OPEN_LOCK:
        for index in _OPEN:
            if index.pack in packs:
                index.unmap()


def map_file(path: Path) -> mmap.mmap:
    """Map a file into memory for reading. The mapping ends with the last reference to it."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
