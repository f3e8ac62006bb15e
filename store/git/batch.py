"""Hash and compress new objects as pack entries, on their way into a pack."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cly.store.errors import LibraryDamaged
from cly.store.git.deflate import crc32, deflate, inflate
from cly.store.git.objects import TREE, Readable, object_id
from cly.store.system.files import create_private

OFFSET_DELTA, REF_DELTA = 6, 7  # The other types of an entry are those of objects.
ID_BYTES = 20
LONGEST_CHAIN = 50  # of deltas, as in git

_IN_MEMORY_BYTES = 32 << 10  # More than that goes to another process faster as a file.
_COPIED_AT_ONCE = 256 << 10
_LONG_TREE_BYTES = 32 << 10


class Place(NamedTuple):
    offset: int
    length: int
    crc: int


def encode_entry(kind: int, data: bytes | memoryview, *, tight: bool = False) -> bytes:
    return encode_header(kind, len(data)) + deflate(data, tight=tight)


def encode_header(kind: int, size: int) -> bytes:
    header = bytearray([kind << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


class Header(NamedTuple):
    kind: int
    size: int
    length: int  # of the header itself


def entry_header(entry: bytes) -> Header:
    size, length = entry[0] & 0x0F, 1
    while entry[length - 1] & 0x80 and length < 10:
        size |= (entry[length] & 0x7F) << (7 * length - 3)
        length += 1
    return Header(entry[0] >> 4 & 7, size, length)


def deflated_part(entry: bytes) -> bytes:
    return entry[entry_header(entry).length :]


class Batch:
    """This is a set of new objects that one process fills, and that is cheap to send to another.

    A large one spills into `scratch`.

    Reads fall back on `base`, so a batch can stand for "the library with these objects added".
    """

    def __init__(self, scratch: Path, base: Readable | None = None, *, tight: bool = False) -> None:
        self.places: dict[str, Place] = {}
        self.base = base
        self._scratch = scratch
        self._tight = tight
        self._path: Path | None = None
        self._file: BinaryIO | None = io.BytesIO()
        self._size = 0
        self._at_end = True

    def add(self, kind: int, data: bytes | memoryview) -> str:
        oid = object_id(kind, data)
        if oid not in self:
            is_mostly_ids = kind == TREE and len(data) > _LONG_TREE_BYTES
            self.add_entry(oid, encode_entry(kind, data, tight=self._tight and not is_mostly_ids))
        return oid

    def add_entry(self, oid: str, entry: bytes, crc: int | None = None) -> None:
        """Add an object that is already encoded. One that is a delta cannot be read back here."""
        offset = self._append(entry)
        self.places[oid] = Place(offset, len(entry), crc32(entry) if crc is None else crc)

    def __contains__(self, oid: str) -> bool:
        return oid in self.places

    def read(self, oid: str) -> bytes:
        if deflated := self.deflated(oid):
            return inflate(deflated)
        if self.base is None:
            raise LibraryDamaged(f"Object {oid} is missing.")
        return self.base.read(oid)

    def deflated(self, oid: str) -> bytes | None:
        return deflated_part(self.entry(oid)) if oid in self.places else None

    def entry(self, oid: str) -> bytes:
        offset, length, _ = self.places[oid]
        return self._bytes(offset, length)

    def adopt(self, batch: "Batch") -> None:
        """Add another batch's objects, as they are encoded. Neighbours are copied in one piece."""
        run: dict[str, Place] = {}
        start = end = 0
        for oid, place in batch.places.items():
            if oid in self:
                continue
            if place.offset != end or end - start > _COPIED_AT_ONCE:
                self._add_run(run, batch._bytes(start, end - start), start)
                run, start = {}, place.offset
            run[oid], end = place, place.offset + place.length
        self._add_run(run, batch._bytes(start, end - start), start)

    def detach(self) -> None:
        """Let go of all that cannot travel to another process."""
        self.base = None
        if self._path and self._file:
            self._file.close()
            self._file = None

    def discard(self) -> None:
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self.detach()
        if self._path:
            self._path.unlink(missing_ok=True)

    def close(self) -> None:
        self.discard()

    def _add_run(self, places: dict[str, Place], data: bytes, was_at: int) -> None:
        shift = self._append(data) - was_at
        for oid, (offset, length, crc) in places.items():
            self.places[oid] = Place(offset + shift, length, crc)

    def _bytes(self, offset: int, length: int) -> bytes:
        file = self._opened()
        self._at_end = False
        file.seek(offset)
        return file.read(length)

    def _append(self, data: bytes) -> int:
        offset = self._size
        if not self._path and offset + len(data) > _IN_MEMORY_BYTES:
            self._spill()
        file = self._opened()
        if not self._at_end:
            file.seek(offset)
            self._at_end = True
        self._size += file.write(data)
        return offset

    def _spill(self) -> None:
        assert isinstance(self._file, io.BytesIO)
        held = self._file.getvalue()
        path = self._scratch / os.urandom(8).hex()
        self._file, self._path = create_private(path), path
        self._file.write(held)
        self._at_end = True

    def _opened(self) -> BinaryIO:
        if not self._file:
            assert self._path
            self._file, self._at_end = self._path.open("r+b"), False
        return self._file
