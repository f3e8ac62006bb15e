"""Read every stored object of the library, and hash it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cly.store.errors import LibraryDamaged
from cly.store.git.batch import encode_entry, entry_header
from cly.store.git.database import Database
from cly.store.git.entries import is_entry_of
from cly.store.git.pack import is_delta, stored_entries
from cly.store.git.repack import loose_objects
from cly.store.system.progress import Progress
from cly.store.upkeep.findings import Finding

_CHECKSUM_BYTES = 20


class Scan:
    """This holds the objects that are sound. Reading any other raises LibraryDamaged."""

    def __init__(self, database: Database, progress: Progress) -> None:
        self._database = database
        self._described: dict[str, int] = {}  # size * 8 + kind
        self.damaged: dict[Path, Finding] = {}
        seen: set[Path] = set()
        # Again until there is no new pack, because a capture may merge some meanwhile.
        while packs := [pack for pack in database.packs() if pack not in seen]:
            for pack in packs:
                seen.add(pack)
                with suppress(FileNotFoundError):
                    self._scan_pack(pack)
                progress(len(seen), max(len(seen), len(packs)))
        for oid, path in loose_objects(database).items():
            if entry := self._read_whole(oid):
                self._note(oid, entry)
            elif path.exists():
                self.damaged[path] = Finding("object", f"The loose object {oid} is corrupt.")

    def __contains__(self, oid: object) -> bool:
        return oid in self._described

    def __len__(self) -> int:
        return len(self._described)

    def of_kind(self, kind: int) -> list[str]:
        return [oid for oid, described in self._described.items() if described & 7 == kind]

    def describe(self, oid: str) -> tuple[int, int]:
        if oid not in self._described:
            raise LibraryDamaged(f"Object {oid} is missing or corrupt.")
        return self._described[oid] & 7, self._described[oid] >> 3

    def read(self, oid: str) -> bytes:
        self.describe(oid)
        return self._database.read(oid)

    def sound_entries(self, pack: Path) -> Iterator[tuple[str, bytes | None]]:
        """Yield each entry of a pack made whole, with None for one that is corrupt."""
        for oid, entry, _ in stored_entries(pack):
            if entry and is_delta(entry):
                yield oid, self._read_whole(oid)
            else:
                yield oid, entry if is_entry_of(oid, entry) else None

    def _scan_pack(self, pack: Path) -> None:
        corrupt = 0
        try:
            for oid, entry in self.sound_entries(pack):
                corrupt += not entry
                if entry:
                    self._note(oid, entry)
        except LibraryDamaged as error:
            self.damaged[pack] = Finding("pack", error.message)
            return
        if corrupt:
            self.damaged[pack] = Finding("pack", f"{pack.name} has corrupt objects: {corrupt}.")
        elif not (_is_sealed(pack) and _is_sealed(pack.with_suffix(".idx"))):
            self.damaged[pack] = Finding("pack", f"{pack.name} or its index fails its checksum.")

    def _read_whole(self, oid: str) -> bytes | None:
        with suppress(LibraryDamaged):
            entry = encode_entry(*self._database.read_typed(oid))
            return entry if is_entry_of(oid, entry) else None
        return None

    def _note(self, oid: str, entry: bytes) -> None:
        kind, size, _ = entry_header(entry)
        self._described[oid] = size << 3 | kind


def _is_sealed(path: Path) -> bool:
    """Tell whether a pack or an index ends, as it must, in the SHA-1 of all that comes before."""
    digest = hashlib.sha1(usedforsecurity=False)
    with path.open("rb") as file:
        remaining = os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES
        while remaining > 0 and (block := file.read(min(remaining, 1 << 20))):
            digest.update(block)
            remaining -= len(block)
        return file.read() == digest.digest()
