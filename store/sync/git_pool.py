"""Read the library's objects together with those of a plain git remote."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from cly.store.errors import LibraryDamaged
from cly.store.git.batch import encode_entry, entry_header
from cly.store.git.database import Database
from cly.store.git.entries import LARGEST_OBJECT, is_entry_of
from cly.store.git.objects import object_id
from cly.store.git.pack import is_delta, pack_listing
from cly.store.remotes.git.host import MAIN, Host
from cly.store.remotes.git.program import Git, create_repository
from cly.store.sync.packs import Sound
from cly.store.sync.pool import Pool
from cly.store.system.files import make_private_folder

_CHECKSUM_BYTES = 20
_HEADER_BYTES = 12  # enough for an entry's header
_RUN = 2000  # objects that one thread checks at a time


class GitPool(Pool):
    """This is a pool of the objects in git's own packs.

    It uses whole entries where they lie, and expands a delta when it is needed.
    """

    def __init__(self, database: Database | None, folder: Path) -> None:
        super().__init__(database, folder)
        self._source: Database | None = None
        self.clear()
        self.refresh()

    def fetch(self, host: Host) -> str:
        """Fetch what the library lacks of the host's branch, and return its commit."""
        repository = self._folder / "fetched.git"
        create_repository(repository)
        if self._database:  # From there git learns which commits it need not fetch.
            (repository / "objects/info/alternates").write_bytes(b"../../../objects\n")
        tip = host.fetch(Git(repository), MAIN)
        self._take(repository, is_checked=True)
        return tip

    def read_in_place(self, repository: Path) -> None:
        """Use a repository on this machine as it is, which spares a recovery one whole copy."""
        make_private_folder(self._folder)
        self._take(repository, is_checked=False)

    def close(self) -> None:
        super().close()
        if self._source:
            self._source.close()

    def _take(self, repository: Path, *, is_checked: bool) -> None:
        self._source = Database(repository)
        with ThreadPoolExecutor(2) as threads:
            for pack in self._source.packs():
                with suppress(LibraryDamaged, FileNotFoundError):
                    size, listing = pack.stat().st_size, pack_listing(pack)
                    ends = [offset for offset, _, _ in listing[1:]] + [size - _CHECKSUM_BYTES]
                    spans = [(o, at, end) for (at, o, _), end in zip(listing, ends, strict=False)]
                    runs = (spans[at : at + _RUN] for at in range(0, len(spans), _RUN))
                    for sound in threads.map(partial(_whole_in, pack, is_checked), runs):
                        self._add(pack, sound)
                    self.received_bytes += size

    def _look_for(self, oid: str) -> None:
        if not (self._source and re.fullmatch("[0-9a-f]{40}", oid)):
            return
        with suppress(LibraryDamaged, KeyError):
            kind, data = self._source.read_typed(oid)
            if object_id(kind, data) == oid:
                entry, path = encode_entry(kind, data, tight=True), self._folder / "expanded"
                with path.open("ab") as file:
                    offset = file.tell()
                    file.write(entry)
                self._add(path, [Sound(oid, offset, len(entry), kind, len(data))])


def _whole_in(pack: Path, is_checked: bool, spans: list[tuple[str, int, int]]) -> list[Sound]:
    """Return those of these entries that are no deltas, and are what their ids say."""
    sound = []
    with pack.open("rb") as file:
        for oid, start, end in spans:
            if not 0 < end - start <= LARGEST_OBJECT:
                continue
            file.seek(start)
            entry = file.read(_HEADER_BYTES if is_checked else end - start)
            if entry and not is_delta(entry) and (is_checked or is_entry_of(oid, entry)):
                sound.append(Sound(oid, start, end - start, *entry_header(entry)[:2]))
    return sound
