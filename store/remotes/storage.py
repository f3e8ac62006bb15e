"""Open the store behind a path, a URL or a remote's name, with retries and clear errors."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from cly.store.errors import ClyError, is_disk_full
from cly.store.remotes.address import Address
from cly.store.remotes.backend import Backend, Kind, Stored
from cly.store.remotes.errors import (
    DiskFailed,
    FileMissing,
    FileTooLarge,
    StoreDenied,
    StoreMissing,
    StoreUnreachable,
)
from cly.store.remotes.retries import Retries
from cly.store.remotes.settings import Remote, find_remote
from cly.store.system.files import is_draft

T = TypeVar("T")

_MOST_READ_BYTES = 16 << 20
_LITTER = re.compile(r"\..*|lost\+found|desktop\.ini|thumbs\.db|icon\r|@eadir", re.IGNORECASE)
_HINTS: dict[type[ClyError], str] = {
    StoreUnreachable: "Check the address and the network, then run the command again.",
    StoreDenied: "Check the credentials and what they allow. For SFTP, `ssh` must know the host.",
    StoreMissing: "Check its name, or create it first.",
    DiskFailed: "Check that the drive is mounted and can be written, then run the command again.",
}


class Storage:
    """This reads and writes a remote's files. Keys are relative. A file appears whole or never.

    Raises FileMissing, StoreMissing, StoreUnreachable, StoreDenied, StoreFailed and DiskFailed.
    """

    def __init__(self, remote: Remote) -> None:
        self.remote = remote
        self._address = Address(remote.url)
        self.url = str(self._address)  # holds no credential
        self.is_git = self._address.is_git
        self.is_folder = self._address.scheme == "file" and not self.is_git
        self._backend = _backend_for(self._address, remote)
        self.concurrency = self._backend.concurrency
        self._retries = Retries(self._backend.reset)

    @classmethod
    def open(cls, where: str) -> Self:
        """Open a configured remote by its name, or a URL or a path."""
        return cls(find_remote(where) or Remote(url=Address.recognised(where).full))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._backend.reset()

    def list(self, folder: str = "", *, drafts: bool = False) -> list[Stored]:
        """Return every file below `folder`, sorted. `drafts` adds unfinished uploads."""
        try:
            found = self._call(folder, lambda: self._backend.list(folder.strip("/")))
        except FileMissing:
            return []
        return sorted(each for each in found if drafts or not is_draft(each.key))

    def children(self, folder: str = "") -> dict[str, Kind]:
        """Return the names directly in `folder`. A link is "other"."""
        with suppress(FileMissing):
            return self._call(folder, lambda: self._backend.children(folder.strip("/")))
        return {}

    def size(self, key: str) -> int | None:
        """Return a file's size, or None where there is no such file."""
        with suppress(FileMissing):
            return self._call(key, lambda: self._backend.size(key))
        return None

    def read(self, key: str, most: int = _MOST_READ_BYTES) -> bytes:
        """Return a small file. Raises FileTooLarge beyond `most` bytes."""
        data = self._call(key, lambda: self._backend.read(key, most + 1))
        if len(data) > most:
            raise FileTooLarge(f"{key} in {self.url} is larger than {most:,} bytes.")
        return data

    def download(self, key: str, path: Path) -> None:
        """Stream into `path`, which should lie in a private folder."""
        self._call(key, lambda: self._backend.download(key, path))

    def write(self, key: str, data: bytes) -> None:
        self._call(key, lambda: self._backend.write(key, data))

    def upload(self, key: str, path: Path) -> None:
        self._call(key, lambda: self._backend.upload(key, path))

    def delete(self, key: str) -> None:
        """Delete a file. One that is not there is no error."""
        with suppress(FileMissing):
            self._call(key, lambda: self._backend.delete(key))

    def refresh(self) -> None:
        """Make the next read see what others have written since. Only git needs telling."""
        self._backend.refresh()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Let a git host take the block's writes and deletions in one push, at its end.

        Until then reads may not see them. Use it from one thread, and do not nest it.
        """
        with self._backend.gathering():
            yield
            if self.is_git:
                self._call("", self._backend.flush)

    def _call(self, key: str, request: Callable[[], T]) -> T:
        if "\0" in key or "\\" in key or key.startswith("/") or ".." in key.split("/"):
            raise FileMissing(f"{key!r} is no name in a store.")

        def explained() -> T:
            try:
                return request()
            except Exception as error:
                raise self._explain(key, error) from None

        return explained() if self.is_folder else self._retries.call(explained)

    def _explain(self, key: str, error: Exception) -> Exception:
        if isinstance(error, ClyError):
            return error
        if is_disk_full(error):
            hint = "Free some space here or there, and run the command again."
            message = f"A disk became full during a transfer to or from {self.url}."
            return ClyError(message, hint=hint, code="disk-full")
        kind = self._backend.classify(error)
        if kind is None:
            return error
        if kind is FileMissing:
            return FileMissing(f"{self.url} has no {key}.")
        cause = self._address.scrub(str(error)).strip(" .")
        cause = cause or ("no answer" if kind is StoreUnreachable else type(error).__name__)
        verbs = {StoreUnreachable: "cannot be reached", StoreDenied: "denied access"}
        verb = (verbs | {StoreMissing: "does not exist"}).get(kind, "refused a request")
        return kind(f"{self.url} {verb}: {cause}.", hint=_HINTS.get(kind, ""))


def is_litter(name: str) -> bool:
    """Tell whether a system or a sync program leaves this name in any folder."""
    return bool(_LITTER.fullmatch(name))


def _backend_for(address: Address, remote: Remote) -> Backend:
    if address.is_git:
        from cly.store.remotes.git.files import GitFiles

        return GitFiles(remote)
    if address.scheme == "file":
        from cly.store.remotes.folder import Folder

        return Folder(address)
    if address.scheme in ("s3", "s3a"):
        from cly.store.remotes.s3 import S3

        return S3(address, remote.endpoint, remote.region)
    if address.scheme in ("sftp", "ssh"):
        from cly.store.remotes.sftp import Sftp

        return Sftp(address)
    if address.scheme in ("gs", "gcs"):
        from cly.store.remotes.clouds import Google

        return Google(address)
    if address.scheme in ("az", "abfs", "abfss"):
        from cly.store.remotes.clouds import Azure

        return Azure(address)
    from cly.store.remotes.generic import Generic

    return Generic(address)
