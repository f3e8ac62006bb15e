"""Keep a store of files in a git repository, on a branch of their own.

Each change is a commit that is pushed at once. Reads come from a mirror, which is fetched at the
first one, after `refresh`, and when a push finds that another device was quicker.
"""

import io
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from cly.store.errors import ClyError
from cly.store.remotes.backend import Backend, Kind, Stored
from cly.store.remotes.encryption import MAGIC
from cly.store.remotes.errors import DiskFailed, FileMissing
from cly.store.remotes.git import host
from cly.store.remotes.git.host import FILES, LIBRARY_MARK, MAIN, Host, branches_in
from cly.store.remotes.git.mirror import Blob, Mirror
from cly.store.remotes.settings import Remote

# GitHub warns of a file over 50 MiB, and like GitLab refuses one over 100 MiB.
_PART_BYTES = 48 << 20
_PARTS = ".cly-parts/"

_Parts = list[Blob]
_Files = dict[str, _Parts]
_Changes = Mapping[str, _Parts | None]  # None deletes


class GitFiles(Backend):
    """This backend keeps its files on a branch of a git repository.

    A deletion drops the branch's history, so that nothing deleted stays within reach.
    """

    def __init__(self, remote: Remote) -> None:
        self._host, self._mirror = Host(remote), Mirror(remote)
        self._is_encrypted = remote.is_encrypted
        self._refs: dict[str, str] | None = None  # None until the host is asked again
        self._waiting: dict[str, _Parts | None] | None = None  # within `gathering`
        self._waiting_bytes = 0
        self._turn, self._is_held = threading.RLock(), False
        self._grouped: tuple[Mapping[str, Blob], _Files] = {}, {}

    def list(self, folder: str) -> list[Stored]:
        prefix = folder and f"{folder}/"
        with self._held():
            files = self._files().items()
        return [Stored(key, _size_of(parts)) for key, parts in files if key.startswith(prefix)]

    def children(self, folder: str) -> dict[str, Kind]:
        """Count other branches among the top names, so that such a repository is not empty."""
        below = (each.key.removeprefix(folder).lstrip("/") for each in self.list(folder))
        found: dict[str, Kind] = {k.split("/")[0]: "folder" if "/" in k else "file" for k in below}
        others = () if folder else branches_in(self._refs or ()) - {FILES}
        return found | dict.fromkeys(others, "other")

    def size(self, key: str) -> int:
        with self._held():
            return _size_of(self._parts(key))

    def read(self, key: str, most: int) -> bytes:
        with TemporaryFile(buffering=0) as file:
            self._copy(key, file)
            file.seek(0)
            return file.read(min(most, os.fstat(file.fileno()).st_size))

    def download(self, key: str, path: Path) -> None:
        with path.open("wb") as file:
            self._copy(key, file)

    def write(self, key: str, data: bytes) -> None:
        self._put(key, io.BytesIO(data))

    def upload(self, key: str, path: Path) -> None:
        with path.open("rb") as file:
            self._put(key, file)

    def delete(self, key: str) -> None:
        with self._held():
            self._change({key: None})

    def refresh(self) -> None:
        self._refs = None

    @contextmanager
    def gathering(self) -> Iterator[None]:
        with self._held():
            self._waiting, self._waiting_bytes = {}, 0
            try:
                yield
            finally:
                self._waiting = None

    def flush(self) -> None:
        if self._waiting:
            self._publish(self._waiting)
            self._waiting, self._waiting_bytes = {}, 0

    def classify(self, error: Exception) -> type[ClyError] | None:
        if isinstance(error, FileNotFoundError):
            return FileMissing
        return DiskFailed if isinstance(error, OSError) else None

    def reset(self) -> None:
        self.refresh()

    @contextmanager
    def _held(self) -> Iterator[None]:
        with self._turn, nullcontext() if self._is_held else self._mirror.held():
            was_held, self._is_held = self._is_held, True
            try:
                yield
            finally:
                self._is_held = was_held

    def _files(self) -> _Files:
        if self._refs is None or self._refs.get(FILES) != self._mirror.tip:
            refs = self._host.refs()
            self._mirror.follow(self._host, refs.pop(FILES, None))
            self._refs = refs | ({FILES: tip} if (tip := self._mirror.tip) else {})
        if (blobs := self._mirror.blobs()) is not self._grouped[0]:
            files: _Files = {}
            for path in sorted(blobs):
                files.setdefault(path.partition(_PARTS)[0], []).append(blobs[path])
            self._grouped = blobs, files
        return self._grouped[1]

    def _parts(self, key: str) -> _Parts:
        if parts := self._files().get(key):
            return parts
        raise FileNotFoundError(key)

    def _copy(self, key: str, sink: IO[bytes]) -> None:
        with self._held():
            for part in self._parts(key):
                self._mirror.copy(part, sink)

    def _put(self, key: str, source: IO[bytes]) -> None:
        """Store a file in parts. Of one that is too large for a push, some go ahead as drafts."""
        with self._held():
            self._refuse_foreign()
            if not (self._is_encrypted or source.read(len(MAGIC)) == MAGIC):
                self._host.refuse_if_public()
            source.seek(0)
            parts: _Parts = []
            drafts: dict[str, _Parts | None] = {}
            while (data := source.read(_PART_BYTES)) or not parts:
                unsent = parts[sum(len(sent or ()) for sent in drafts.values()) :]
                if unsent and _size_of(unsent) + len(data) > host.STEP_BYTES:
                    draft = f"{key.rpartition('/')[0]}/.cly-{os.urandom(6).hex()}.tmp".lstrip("/")
                    self._publish({draft: unsent})
                    drafts[draft] = unsent
                parts.append(self._mirror.add(data, len(data)))
                del data
            self._change({**dict.fromkeys(drafts), key: parts})

    def _refuse_foreign(self) -> None:
        """Begin the branch only in an empty repository, or beside a library's history."""
        self._files()
        branches = branches_in(self._refs or ())
        if branches and FILES not in branches:
            names = self._host.top_names(MAIN) if MAIN in branches else branches
            if LIBRARY_MARK not in names:
                raise self._host.foreign(names)

    def _change(self, changes: _Changes) -> None:
        if self._waiting is None:
            self._publish(changes)
            return
        size = sum(_size_of(parts or []) for parts in changes.values())
        if self._waiting_bytes + size > host.STEP_BYTES:
            self.flush()
        self._waiting_bytes += size
        self._waiting.update(changes)

    def _publish(self, changes: _Changes) -> None:
        for _ in self._host.races():
            is_fresh, before = self._refs is None, self._files()
            after = {key: parts for key, parts in {**before, **changes}.items() if parts}
            if after == before and is_fresh:
                return
            kept = {part.oid for parts in after.values() for part in parts}
            gone = [part for key in before.keys() - after.keys() for part in before[key]]
            forget = any(part.oid not in kept for part in gone)
            if after != before and self._mirror.publish(self._host, _paths(after), forget=forget):
                self._refs = (self._refs or {}) | {FILES: self._mirror.tip or ""}
                return
            self.refresh()


def _size_of(parts: _Parts) -> int:
    return sum(part.size for part in parts)


def _paths(files: _Files) -> dict[str, Blob]:
    return {
        f"{key}{_PARTS}{number:05}" if len(parts) > 1 else key: part
        for key, parts in files.items()
        for number, part in enumerate(parts)
    }
