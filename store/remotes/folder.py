"""Keep a store in a folder. Files are synced and then renamed into place."""

import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from cly.store.errors import ClyError
from cly.store.remotes.errors import DiskFailed, FileMissing, StoreDenied, StoreUnreachable
from cly.store.remotes.generic import Generic
from cly.store.system.files import replacing


class Folder(Generic):
    concurrency = 2

    def load(self) -> Any:
        from fsspec.implementations.local import LocalFileSystem

        return LocalFileSystem

    def find(self, folder: str) -> dict[str, Any]:
        """Count a link to a file as that file."""
        return {
            name: facts | {"type": "file"} if facts["islink"] and self.files.isfile(name) else facts
            for name, facts in self.walk(folder).items()
        }

    def read(self, key: str, most: int) -> bytes:
        # Asking for the size also refuses a pipe, which would be read for ever.
        return super().read(key, min(most, self.size(key)))

    def download(self, key: str, path: Path) -> None:
        self.size(key)
        super().download(key, path)

    def write(self, key: str, data: bytes) -> None:
        with self._replacing(key) as target:
            target.write(data)

    def upload(self, key: str, path: Path) -> None:
        with path.open("rb") as source, self._replacing(key) as target:
            shutil.copyfileobj(source, target, 1 << 20)

    def classify(self, error: Exception) -> type[ClyError] | None:
        if isinstance(error, FileNotFoundError):
            return FileMissing
        if isinstance(error, PermissionError):
            return StoreDenied
        if isinstance(error, NotADirectoryError | FileExistsError):
            return StoreUnreachable
        return DiskFailed if isinstance(error, OSError) else None

    @contextmanager
    def _replacing(self, key: str) -> Iterator[BinaryIO]:
        """Yield a new file that is as open as the store's own folder, which a team may share."""
        path = Path(self.path(""))
        is_there = path.is_dir()
        mode = path.stat().st_mode & 0o777 if is_there else 0o700
        for name in key.split("/")[:-1] if is_there else ():
            path /= name
            with suppress(FileExistsError):
                path.mkdir(mode)
                _share(path, mode)
        with replacing(self.path(key), mode=mode & 0o666) as target:
            _share(Path(target.name), mode & 0o666)
            yield target


def _share(path: Path, mode: int) -> None:
    """Open a path to the group, whom a umask would keep from writing or even from reading."""
    if mode & stat.S_IWGRP:
        with suppress(OSError):  # Some file systems have no modes.
            path.chmod(path.stat().st_mode | mode & stat.S_IRWXG)
