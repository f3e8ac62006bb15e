"""A store in a folder. Files are synced and then renamed into place."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cly.store.errors import ClyError
from cly.store.remotes.address import Address
from cly.store.remotes.backend import Backend, Kind, Stored, kind_of_mode
from cly.store.remotes.errors import DiskFailed, FileMissing, StoreDenied, StoreUnreachable
from cly.store.system.files import replacing


class Folder(Backend):
    concurrency = 2

    def __init__(self, address: Address) -> None:
        self._root = Path(address.full)

    def list(self, folder: str) -> list[Stored]:
        found = []
        for parent, _, names in os.walk(self._root / folder, onerror=_unless_absent):
            prefix = Path(parent).relative_to(self._root).as_posix()
            for name in names:
                with suppress(FileNotFoundError):  # Another device is deleting it.
                    size = os.stat(os.path.join(parent, name)).st_size
                    found.append(Stored(name if prefix == "." else f"{prefix}/{name}", size))
        return found

    def children(self, folder: str) -> dict[str, Kind]:
        found = {}
        for path in (self._root / folder).iterdir():
            with suppress(FileNotFoundError):
                found[path.name] = kind_of_mode(path.lstat().st_mode)
        return found

    def size(self, key: str) -> int:
        return self._file(key).stat().st_size

    def read(self, key: str, most: int) -> bytes:
        with self._file(key).open("rb") as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size))

    def download(self, key: str, path: Path) -> None:
        shutil.copyfile(self._file(key), path)

    def write(self, key: str, data: bytes) -> None:
        with self._replacing(key) as target:
            target.write(data)

    def upload(self, key: str, path: Path) -> None:
        with path.open("rb") as source, self._replacing(key) as target:
            shutil.copyfileobj(source, target, 1 << 20)

    def delete(self, key: str) -> None:
        (self._root / key).unlink()

    def classify(self, error: Exception) -> type[ClyError] | None:
        if isinstance(error, FileNotFoundError):
            return FileMissing
        if isinstance(error, PermissionError):
            return StoreDenied
        if isinstance(error, NotADirectoryError | FileExistsError):
            return StoreUnreachable
        return DiskFailed if isinstance(error, OSError) else None

    def reset(self) -> None:
        pass

    def _file(self, key: str) -> Path:
        path = self._root / key
        if path.exists() and not path.is_file():  # Reading a pipe would wait for ever.
            raise FileNotFoundError(key)
        return path

    @contextmanager
    def _replacing(self, key: str) -> Iterator[BinaryIO]:
        """New files and folders are as open as the store's own, which a team may share."""
        is_there = self._root.is_dir()
        mode, path = self._root.stat().st_mode & 0o777 if is_there else 0o700, self._root
        for name in key.split("/")[:-1] if is_there else ():
            path /= name
            with suppress(FileExistsError):
                path.mkdir(mode)
                _share(path, mode)
        with replacing(self._root / key, mode=mode & 0o666) as target:
            _share(Path(target.name), mode & 0o666)
            yield target


def _share(path: Path, mode: int) -> None:
    """A umask would keep the rest of the group from writing, or even from reading."""
    if mode & stat.S_IWGRP:
        with suppress(OSError):  # Some file systems have no modes.
            path.chmod(path.stat().st_mode | mode & stat.S_IRWXG)


def _unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
