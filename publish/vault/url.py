"""Write notes to a bucket, a server or any other URL that fsspec knows."""

from collections.abc import Mapping
from functools import cached_property

from cly.publish.vault.vault import NameKind, NoteChanged, Staged, Vault
from cly.store.remotes.errors import FileMissing
from cly.store.remotes.settings import Remote
from cly.store.remotes.storage import Storage

_MOST_NOTE_BYTES = 1 << 30


class UrlVault(Vault):
    is_direct = True

    def __init__(self, url: str) -> None:
        self._url = url

    @cached_property
    def _storage(self) -> Storage:
        return Storage(Remote(url=self._url))

    def listing(self, folder: str) -> Mapping[str, NameKind]:
        return self._storage.children(folder)

    def read(self, path: str) -> bytes | None:
        try:
            return self._storage.read(path, _MOST_NOTE_BYTES)
        except FileMissing:
            return None

    def upload(self, note: Staged, path: str, replacing: bytes | None) -> None:
        if self.read(path) != replacing:
            raise NoteChanged(path)
        self._storage.write(path, note.data)
