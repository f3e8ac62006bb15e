"""Read the library's objects together with a remote's, which are fetched and checked on demand."""

import re
import shutil
import threading
from array import array
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cly.store.errors import LibraryDamaged
from cly.store.git.batch import deflated_part, encode_entry, entry_header
from cly.store.git.database import Database
from cly.store.git.deflate import inflate
from cly.store.remotes.errors import FileMissing
from cly.store.sync.packs import Checked, Sound, check_pack
from cly.store.sync.records import PackIndex, RemoteDamaged
from cly.store.sync.remote_files import RemoteFiles, Survey
from cly.store.system.files import make_private_folder
from cly.store.system.progress import Progress, no_progress

_CHECKED_AT_ONCE = 4  # packs, each of which is in memory meanwhile


class Unavailable(LibraryDamaged):
    """Neither the library nor any pack that has arrived holds an object."""


class _Place(NamedTuple):
    pack: int
    offset: int
    length: int
    kind: int
    size: int


def is_loose(database: Database, oid: str) -> bool:
    """Tell whether git has left an object in a file of its own."""
    return (database.pack_folder.parent / oid[:2] / oid[2:]).exists()


class FetchedReader:
    """This is a reader of fetched entries.

    It keeps one pack open, since neighbours are read together.
    """

    def __init__(self, paths: list[Path], place_of: Callable[[str], _Place]) -> None:
        self._paths, self._place_of = paths, place_of
        self._open: tuple[int, BinaryIO] | None = None

    def entry(self, oid: str) -> bytes:
        place = self._place_of(oid)
        if not self._open or self._open[0] != place.pack:
            self.close()
            self._open = place.pack, self._paths[place.pack].open("rb")
        self._open[1].seek(place.offset)
        return self._open[1].read(place.length)

    def read(self, oid: str) -> bytes:
        return inflate(deflated_part(self.entry(oid)))

    def close(self) -> None:
        if self._open:
            self._open[1].close()
            self._open = None


class Pool:
    """A pool reads the library's objects together with those fetched from a remote.

    Fetched objects wait in `folder`, outside the library. A subclass finds them.
    """

    def __init__(self, database: Database | None, folder: Path) -> None:
        self._database, self._folder = database, folder
        self.received_bytes = 0
        self.local_damage: LibraryDamaged | None = None
        self._paths: list[Path] = []
        # Numbers in one array, because there may be a million objects.
        self._rows, self._numbers = dict[str, int](), array("q")
        self._reader = self.reader()
        self.refresh()

    def __len__(self) -> int:
        return len(self._rows)

    def refresh(self) -> None:
        """Look at the library's packs again."""
        self.local = self._database.packed_ids() if self._database else frozenset()

    def read(self, oid: str) -> bytes:
        return self.read_typed(oid)[1]

    def read_typed(self, oid: str) -> tuple[int, bytes]:
        if oid not in self._rows and (found := self._read_local(oid)):
            return found
        entry = self.entry(oid)
        return entry_header(entry).kind, inflate(deflated_part(entry))

    def describe(self, oid: str) -> tuple[int, int]:
        """Return an object's kind and size."""
        if oid not in self._rows and (found := self._read_local(oid)):
            return found[0], len(found[1])
        place = self._place(oid)
        return place.kind, place.size

    def entry(self, oid: str) -> bytes:
        """Return an object's entry from the remote, even if the library has the object."""
        return self._reader.entry(oid)

    def reader(self) -> FetchedReader:
        """Return a reader for another thread, to be used while nothing more is fetched."""
        return FetchedReader(self._paths, self._place)

    def is_fetched(self, oid: str) -> bool:
        return oid in self._rows

    def in_pack_order(self, oids: Iterable[str]) -> list[str]:
        return sorted(oids, key=self._rows.__getitem__)

    def any_entry(self, oid: str) -> bytes:
        """Return an object's entry from the remote or the library.

        Git may have left the object loose in the library.
        """
        found = oid not in self._rows and self._read_local(oid)
        return encode_entry(*found) if found else self.entry(oid)

    def close(self) -> None:
        self._reader.close()
        self.local = frozenset()  # Each index takes a descriptor, and a cycle keeps `self`.

    def clear(self) -> None:
        self.close()
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)

    def _read_local(self, oid: str) -> tuple[int, bytes] | None:
        if not re.fullmatch("[0-9a-f]{40}", oid):
            raise LibraryDamaged(f"{oid[:50]!r} is no object id.")
        if not self._database:
            return None
        if oid not in self.local and not is_loose(self._database, oid):
            return None
        try:
            return self._database.read_typed(oid)
        except LibraryDamaged as error:
            self.local_damage = error
            raise

    def _place(self, oid: str) -> _Place:
        if oid not in self._rows:
            self._look_for(oid)
        if oid not in self._rows:
            raise Unavailable(f"Object {oid} is in no pack that has arrived whole.")
        row = self._rows[oid]
        return _Place._make(self._numbers[row : row + len(_Place._fields)])

    def _add(self, path: Path, entries: Iterable[Sound]) -> None:
        if path not in self._paths:
            self._paths.append(path)
        number = self._paths.index(path)
        for oid, *place in entries:
            self._rows[oid] = len(self._numbers)
            self._numbers.extend([number, *place])

    def _look_for(self, oid: str) -> None:
        """Add an object that is needed and was not fetched beforehand, if it can be had."""
        raise NotImplementedError


class PackPool(Pool):
    """This pool fetches a file remote's packs.

    The next sync finds those that an interrupted one left behind.
    """

    def __init__(
        self,
        remote_files: RemoteFiles,
        survey: Survey,
        database: Database | None,
        folder: Path,
        *,
        strict: bool = False,
    ) -> None:
        super().__init__(database, folder)
        self._files, self._survey = remote_files, survey
        self._strict, self._turn = strict, threading.Semaphore(_CHECKED_AT_ONCE)
        self._tried: set[str] = set()
        self._indexes: dict[str, PackIndex] | None = None

    def lacking(self, names: Iterable[str]) -> list[str]:
        """Return those of these packs that have arrived and hold something new."""
        chosen, coming = [], set[str]()
        present = (name for name in dict.fromkeys(names) if name in self._survey.packs)
        for name, index in self._files.indexes(present).items():
            new = [oid for oid, _ in index.entries() if oid not in coming and oid not in self.local]
            if new and self._survey.packs[name] == index.facts.size:
                chosen.append(name)
                coming.update(new)
        return chosen

    def fetch(self, names: Iterable[str], progress: Progress = no_progress) -> None:
        names = [name for name in names if name not in self._tried]
        self._tried.update(names)
        make_private_folder(self._folder)
        indexes = self._files.indexes(names)
        done, total = 0, sum(self._survey.packs[name] for name in indexes)
        results = self._files.each(self._fetch, indexes.items())
        for name, ((path, sound, _), was_sent) in zip(indexes, results, strict=True):
            self._add(path, sound)
            done += self._survey.packs[name]
            self.received_bytes += self._survey.packs[name] * was_sent
            progress(done, total)

    def _look_for(self, oid: str) -> None:
        if self._indexes is None:
            self._indexes = self._files.indexes(self._survey.packs)
        for name, index in self._indexes.items():
            if oid not in self._rows and name not in self._tried and index.has(oid):
                self.fetch([name])

    def _check(self, path: Path, index: PackIndex) -> Checked:
        with self._turn:
            return check_pack(path, index, strict=self._strict)

    def _fetch(self, pack: tuple[str, PackIndex]) -> tuple[Checked, bool]:
        """Return what is sound of a pack, and whether it had to be downloaded."""
        name, index = pack
        path = self._folder / f"{name}.pack"
        if path.exists() and (checked := self._check(path, index)).is_whole:
            return checked, False
        try:
            self._files.get_pack(name, path)
        except FileMissing:
            return Checked(path, [], False), False
        checked = self._check(path, index)
        # One that is merely short may still be on its way.
        if not checked.is_whole and self._survey.packs[name] >= index.facts.size:
            where = f"{self._files.pack_key(name)} in {self._files.url}"
            self._files.damage[name] = RemoteDamaged(f"{where} is corrupt.")
        return checked, True
