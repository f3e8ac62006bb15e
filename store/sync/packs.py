"""Writing a remote's pack, and checking one that arrived.

In format 1 it is a git pack. In format 2 it is a git pack whose entries are not deflated, inside
one zstd frame. zstd sees the whole pack at once, so a page or tree that repeats an earlier state
takes a few bytes.
"""

import hashlib
import os
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cly.store.git.batch import encode_header, entry_header
from cly.store.git.database import Database
from cly.store.git.deflate import InflateError, deflate, inflater
from cly.store.git.entries import LARGEST_OBJECT, entries_of, is_entry_of, is_tight
from cly.store.git.objects import BLOB, COMMIT, TREE, object_id
from cly.store.sync.records import FRAMING_BYTES, ROW, PackIndex
from cly.store.system.files import create_private

PACK_BYTES = 16 << 20  # before zstd

_MOST_OBJECTS = 100_000
_HEADER = struct.Struct(">4sLL")
_CHECKSUM_BYTES = FRAMING_BYTES - _HEADER.size
_BUFFER_BYTES = 1 << 20
_ZSTD_LEVEL, _WINDOW_LOG = 3, 24


class Sound(NamedTuple):
    """An entry that is what its id says, and its place in a file on this machine."""

    oid: str
    offset: int
    length: int
    kind: int
    size: int


class Run:
    """The entries of one pack, in memory until they are written."""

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
            enable_ldm=True,
            write_checksum=True,
        )
        stream = zstandard.ZstdCompressor(compression_params=settings).compressobj(self.size)
        yield from map(stream.compress, self._plain())
        yield stream.flush()

    def _plain(self) -> Iterator[bytes]:
        digest = hashlib.sha1(usedforsecurity=False)
        block = bytearray(_HEADER.pack(b"PACK", 2, len(self)))
        while self._entries:
            block += self._entries.popleft()
            # In large steps, since each one waits for another thread to let go of the interpreter.
            if len(block) >= _BUFFER_BYTES or not self._entries:
                digest.update(block)
                yield bytes(block)
                block.clear()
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


def check_pack(path: Path, index: PackIndex) -> tuple[Path, list[Sound], bool]:
    """Return a file of entries, those in it that are sound, and whether the whole pack is."""
    sound = list[Sound]()
    if index.facts.format == 1:

        def note(oid: str, offset: int, entry: bytes) -> None:
            if is_entry_of(oid, entry):
                sound.append(Sound(oid, offset, len(entry), *entry_header(entry)[:2]))

        with path.open("rb", _BUFFER_BYTES) as file:
            is_framed = _read_entries(file.read, index, note, os.fstat(file.fileno()).st_size)
        return path, sound, is_framed and len(sound) == index.objects
    deflated = path.with_suffix(".entries")
    deflated.unlink(missing_ok=True)
    with path.open("rb") as source, create_private(deflated) as sink:
        is_framed = _expand(source, index, sink, sound)
    return deflated, sound, is_framed and len(sound) == index.objects


def _expand(source: BinaryIO, index: PackIndex, sink: BinaryIO, sound: list[Sound]) -> bool:
    """Deflate a pack's entries into `sink`, as the library keeps them.

    Nothing is expanded beyond the size that the index states, and a pack with more is refused.
    """
    import zstandard

    def keep(oid: str, _: int, entry: bytes) -> None:
        if (data := _content(oid, entry)) is not None:
            kind, size, length = entry_header(entry)
            offset = sound[-1].offset + sound[-1].length if sound else 0
            sound.append(Sound(oid, offset, sink.write(entry[:length] + deflate(data)), kind, size))

    expander = zstandard.ZstdDecompressor(max_window_size=1 << _WINDOW_LOG)
    stream = expander.stream_reader(source, _BUFFER_BYTES, read_across_frames=True, closefd=False)
    with suppress(zstandard.ZstdError), stream:
        is_framed = _read_entries(stream.read, index, keep, index.expanded)
        if stream.tell() > index.expanded:
            sound.clear()
        return is_framed
    return False


def _read_entries(
    read: Callable[[int], bytes],
    index: PackIndex,
    take: Callable[[str, int, bytes], None],
    size: int,
) -> bool:
    """Pass on each id, offset and entry, and tell whether the header and the checksum are right."""
    header = read(_HEADER.size)
    digest, offset = hashlib.sha1(header, usedforsecurity=False), _HEADER.size
    for oid, length in index.entries():
        if length > min(LARGEST_OBJECT, size - offset) or len(entry := read(length)) < length:
            return False
        digest.update(entry)
        take(oid, offset, entry)
        offset += length
    is_sealed = read(_CHECKSUM_BYTES + 1) == digest.digest()
    return is_sealed and header == _HEADER.pack(b"PACK", 2, index.objects)


def _undeflated_entry(kind: int, data: bytes) -> bytes:
    return encode_header(kind, len(data)) + zlib.compress(data, 0)


def _content(oid: str, entry: bytes) -> bytes | None:
    """Return the object in an untrusted entry that is not deflated, if it is exactly that one."""
    with suppress(IndexError, InflateError, zlib.error):
        kind, size, length = entry_header(entry)
        if kind in (BLOB, TREE, COMMIT) and size < len(entry):
            stream = inflater()
            data = stream.decompress(memoryview(entry)[length:], size + 1)
            is_exact = stream.eof and not stream.unused_data and len(data) == size
            return data if is_exact and object_id(kind, data) == oid else None
    return None
