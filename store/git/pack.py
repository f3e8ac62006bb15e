"""Write one pack so that a crash leaves all of it or none, and read its entries."""

import hashlib
import shutil
import struct
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from cly.store.errors import LibraryDamaged
from cly.store.git.batch import OFFSET_DELTA, Batch, encode_entry
from cly.store.git.database import Database
from cly.store.git.deflate import crc32
from cly.store.git.index import encode_index, unmap_indexes
from cly.store.system.files import (
    remove_file,
    replace_file,
    start_writeback,
    sync_file,
    write_atomic,
)
from cly.store.system.threads import beside

_HEADER = struct.Struct(">4sLL")
_CHECKSUM_BYTES = 20
_WORTH_A_THREAD_BYTES = 8 << 20
_SENT_AHEAD_BYTES = 8 << 20
_HASHED_AT_ONCE = 4 << 20


class PackWriter(Batch):
    """This batch becomes a pack. With `fresh_only`, it leaves out what the database has.

    With `aside`, the pack is made and left in that folder, which needs no lock on the library.
    """

    def __init__(
        self,
        database: Database,
        *,
        fresh_only: bool = True,
        tight: bool = False,
        aside: Path | None = None,
    ) -> None:
        super().__init__(aside or database.scratch(), database, tight=tight)
        self._folder = aside or database.pack_folder
        self._known = database.packed_ids() if fresh_only else frozenset()
        self._sent = 0  # so many bytes are on their way to the disk
        self._append(_HEADER.pack(b"PACK", 2, 0))

    def __contains__(self, oid: str) -> bool:
        return oid in self.places or oid in self._known

    def publish(self, meanwhile: Callable[[], None] = lambda: None) -> Path | None:
        """Make the pack durable, then its index, which is what readers look for.

        `meanwhile` may read these objects, and is called while a large pack is hashed and synced.
        """
        if not self.places:
            meanwhile()
            return None
        if not self._path:
            self._spill()
        assert self._path
        self._opened().flush()
        seal = partial(_seal, self._path, len(self.places))
        checksum = beside(seal, meanwhile, threaded=self._size > _WORTH_A_THREAD_BYTES)
        self._opened().close()
        self._file = None
        pack = self._folder / f"pack-{checksum.hex()}.pack"
        replace_file(self._path, pack)
        self._path = pack
        write_atomic(pack.with_suffix(".idx"), encode_index(self.places, checksum))
        return pack

    def discard(self) -> None:
        self._known = frozenset()  # Each index takes a descriptor, and a cycle may keep `self`.
        if self._path and self._path.suffix == ".pack":
            self.detach()
        else:
            super().discard()

    def _append(self, data: bytes) -> int:
        offset = super()._append(data)
        if self._path and self._size - self._sent > _SENT_AHEAD_BYTES:
            start_writeback(self._opened().fileno(), self._sent, self._size - self._sent)
            self._sent = self._size
        return offset


def _seal(path: Path, count: int) -> bytes:
    """Fill in the number of objects and append the checksum, which is returned."""
    with path.open("r+b") as file:
        file.write(_HEADER.pack(b"PACK", 2, count))
        file.seek(0)
        # In few, large steps: each one waits for the other thread to let go of the interpreter.
        digest, block = hashlib.sha1(usedforsecurity=False), memoryview(bytearray(_HASHED_AT_ONCE))
        while length := file.readinto(block):
            digest.update(block[:length])
        file.write(digest.digest())
        file.flush()
        sync_file(file.fileno())
    return digest.digest()


def pack_listing(pack: Path) -> list[tuple[int, str, int | None]]:
    """Return the offset, id and CRC of each object, in the pack's order."""
    from dulwich.object_format import SHA1
    from dulwich.pack import load_pack_index

    try:
        index = load_pack_index(pack.with_suffix(".idx"), SHA1)
        try:
            return sorted((offset, raw.hex(), crc) for raw, offset, crc in index.iterentries())
        finally:
            index.close()
    except (FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception:  # Damage makes dulwich raise nearly any type.
        raise LibraryDamaged(f"The index of {pack.name} cannot be read.") from None


def stored_entries(
    pack: Path, wanted: Container[str] | None = None
) -> Iterator[tuple[str, bytes, bool]]:
    """Yield each entry as it is, and whether it still has the CRC that the index gives."""
    listing = pack_listing(pack)
    size = pack.stat().st_size
    ends = [offset for offset, _, _ in listing[1:]] + [size - _CHECKSUM_BYTES]
    with pack.open("rb") as file:
        for (offset, oid, crc), end in zip(listing, ends, strict=False):
            if wanted is None or oid in wanted:
                file.seek(min(offset, size))
                entry = file.read(max(0, min(end, size) - offset))
                yield oid, entry, bool(entry) and crc in (None, crc32(entry))


def is_delta(entry: bytes) -> bool:
    return entry[0] >> 4 & 7 >= OFFSET_DELTA


def whole_entries(
    database: Database, pack: Path, wanted: Container[str] | None = None
) -> Iterator[tuple[str, bytes]]:
    """Yield each object as an entry that stands alone. Only deltas are compressed again."""
    for oid, entry, is_intact in stored_entries(pack, wanted):
        if not is_intact:
            raise LibraryDamaged(f"Object {oid} in {pack.name} is corrupt.")
        yield oid, encode_entry(*database.read_typed(oid), tight=True) if is_delta(entry) else entry


def remove_packs(database: Database, packs: list[Path]) -> None:
    """Delete packs whose objects are in another one. Readers that miss one look again."""
    database.close()
    if sys.platform == "win32":
        unmap_indexes(packs)
    remove_multi_pack_index(database)
    # What a reader holds on Windows only takes room, until a later merge removes it.
    with suppress(PermissionError):
        for pack in packs:
            for suffix in (".idx", ".pack", ".bitmap", ".rev", ".mtimes"):
                remove_file(pack.with_suffix(suffix))


def remove_multi_pack_index(database: Database) -> None:
    """Delete git's index over several packs, which must not name one that is gone."""
    for path in sorted(database.pack_folder.glob("multi-pack-index*")):
        if path.is_dir():  # The incremental kind. Git finds its layers through this file.
            remove_file(path / "multi-pack-index-chain")
            shutil.rmtree(path)
        else:
            remove_file(path)
