"""Write a remote's pack, and check one that arrived.

In format 1 it is a git pack. In format 2 it is a git pack whose entries are not deflated, inside
one zstd frame. zstd sees the whole pack at once, so a page or tree that repeats an earlier state
takes a few bytes.
"""

import hashlib
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cly.store.git.batch import encode_entry, encode_header, entry_header
from cly.store.git.database import Database
from cly.store.git.deflate import stored, unstored
from cly.store.git.entries import LARGEST_OBJECT, entries_of, is_entry_of, is_tight
from cly.store.git.objects import BLOB, COMMIT, TREE, object_id
from cly.store.sync.records import FRAMING_BYTES, ROW, PackIndex
from cly.store.system.files import create_private

PACK_BYTES = 16 << 20  # before zstd

_MOST_OBJECTS = 100_000
_HEADER = struct.Struct(">4sLL")
_CHECKSUM_BYTES = FRAMING_BYTES - _HEADER.size
_BUFFER_BYTES = 1 << 20
_LONGEST_HEADER = 10  # of an entry
_LARGEST_EXPANDED = PACK_BYTES + LARGEST_OBJECT
_ZSTD_LEVEL, _WINDOW_LOG = 3, 24


class Sound(NamedTuple):
    """This is an entry that is what its id says, and its place in a file on this machine."""

    oid: str
    offset: int
    length: int
    kind: int
    size: int


class Run:
    """This holds the entries of one pack, in memory until they are written."""

    def __init__(self, version: int) -> None:
        self._version, self._entries = version, deque[bytes]()
        self._loose = 0
        self.rows, self.size = bytearray(), FRAMING_BYTES

    def __len__(self) -> int:
        return len(self.rows) // ROW.size

    @property
    def is_tight(self) -> bool:
        return self._loose < self.size / 4

    def add(self, oid: str, entry: bytes) -> None:
        self._entries.append(entry)
        self.rows += ROW.pack(bytes.fromhex(oid), len(entry))
        self.size += len(entry)
        self._loose += len(entry) if self._version == 1 and not is_tight(entry) else 0

    def drain(self) -> Iterator[bytes]:
        """Yield the bytes of the pack's file. Each entry is forgotten once it is written."""
        if self._version == 1:
            yield from self._plain()
            return
        import zstandard

        settings = zstandard.ZstdCompressionParameters.from_level(
            _ZSTD_LEVEL,
            source_size=self.size,
            window_log=_WINDOW_LOG,
            write_checksum=True,
        )
        stream = zstandard.ZstdCompressor(compression_params=settings).compressobj(self.size)
        yield from map(stream.compress, self._plain())
        yield stream.flush()

    def _plain(self) -> Iterator[bytes]:
        digest = hashlib.sha1(usedforsecurity=False)
        block, size = [_header(len(self))], 0
        while self._entries:
            block.append(self._entries.popleft())
            size += len(block[-1])
            # In large steps, since each one waits for another thread to let go of the interpreter.
            if size >= _BUFFER_BYTES or not self._entries:
                digest.update(joined := b"".join(block))
                yield joined
                block, size = [], 0
        yield digest.digest()


def runs_of(database: Database, oids: Iterable[str], version: int) -> Iterator[Run]:
    """Divide objects into packs. Format 2 keeps their order, so similar ones should be near."""
    if version == 1:
        entries = entries_of(database, oids)
    else:
        entries = ((oid, _undeflated_entry(*database.read_typed(oid))) for oid in oids)
    run = Run(version)
    for oid, entry in entries:
        run.add(oid, entry)
        if run.size >= PACK_BYTES or len(run) >= _MOST_OBJECTS:
            yield run
            run = Run(version)
    if run:
        yield run


class Checked(NamedTuple):
    path: Path  # of a file with entries as the library keeps them
    sound: list[Sound]
    is_whole: bool


def check_pack(path: Path, index: PackIndex, *, strict: bool = False) -> Checked:
    """Find the objects of an untrusted pack that are what its index says.

    `strict` also checks the bytes between the objects of format 2, which only git would read.
    """
    if index.facts.format == 1:
        return _check_deflated(path, index)
    pack, is_whole = _expand(path, index.expanded)
    deflated, sound, start = path.with_suffix(".entries"), list[Sound](), _HEADER.size
    deflated.unlink(missing_ok=True)
    with create_private(deflated) as file:
        for oid, length in index.entries():
            entry, start = pack[start : start + length], start + length
            if found := _content(oid, entry):
                offset, written = file.tell(), file.write(encode_entry(*found))
                sound.append(Sound(oid, offset, written, found[0], len(found[1])))
            is_whole = is_whole and bool(found) and (not strict or is_entry_of(oid, bytes(entry)))
    if strict and is_whole:
        digest = hashlib.sha1(pack[:start], usedforsecurity=False).digest()
        is_whole = bytes(pack[: _HEADER.size]) + pack[start:] == _header(index.objects) + digest
    return Checked(deflated, sound, is_whole)


def _check_deflated(path: Path, index: PackIndex) -> Checked:
    sound, offset, size = list[Sound](), _HEADER.size, path.stat().st_size
    with path.open("rb", _BUFFER_BYTES) as file:
        header = file.read(_HEADER.size)
        digest = hashlib.sha1(header, usedforsecurity=False)
        for oid, length in index.entries():
            if length > min(LARGEST_OBJECT, size - offset):
                return Checked(path, sound, False)
            digest.update(entry := file.read(length))
            if is_entry_of(oid, entry):
                sound.append(Sound(oid, offset, length, *entry_header(entry)[:2]))
            offset += length
        is_sealed = file.read(_CHECKSUM_BYTES + 1) == digest.digest()
    is_whole = is_sealed and header == _header(index.objects) and len(sound) == index.objects
    return Checked(path, sound, is_whole)


def _expand(path: Path, stated: int) -> tuple[memoryview, bool]:
    """Return as much of a git pack as zstd gives, and whether that went without a fault.

    A pack that holds more than its stated size gives nothing, and is not expanded beyond it.
    """
    import zstandard

    if stated > _LARGEST_EXPANDED:
        return memoryview(b""), False
    pack = bytearray(stated + 1)
    expander = zstandard.ZstdDecompressor(max_window_size=1 << _WINDOW_LOG)
    # Given the whole frame at once, zstd needs no window of its own.
    with path.open("rb") as file, suppress(zstandard.ZstdError):
        stream = expander.stream_reader(file, PACK_BYTES, read_across_frames=True)
        size = stream.readinto(pack)
        return memoryview(pack)[: size if size <= stated else 0], size == stated
    return memoryview(pack), False


def _header(objects: int) -> bytes:
    return _HEADER.pack(b"PACK", 2, objects)


def _undeflated_entry(kind: int, data: bytes) -> bytes:
    return b"".join([encode_header(kind, len(data)), *stored(data)])


def _content(oid: str, entry: memoryview) -> tuple[int, bytes | memoryview] | None:
    """Return the kind and content of an entry that is not deflated, if it is that object."""
    with suppress(IndexError):
        kind, _, length = entry_header(bytes(entry[:_LONGEST_HEADER]))
        data = unstored(entry[length:])
        if kind in (BLOB, TREE, COMMIT) and object_id(kind, data) == oid:
            return kind, data
    return None
