"""Look through a store for files that seem to be conversations, and that no reader takes.

An agent that moves its history to new files leaves the old ones behind, so a capture would go on
succeeding. What was seen is remembered, and an unchanged store costs one stat call a folder.
"""

import os
import re
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from cly.ingest.scan import Scan
from cly.store.errors import ClyError

_DEEPEST = 7
_MOST_FOLDERS = 20_000
_MOST_FILES_A_FOLDER = 20
_HEAD_BYTES = 65536
_CLOCK_TICK_SECONDS = 0.02
_NEVER_HISTORY = "node_modules/ .*/ .* *.tmp *.lock* *.bak *.backup* *~ *-wal *-shm *-journal"
_DATA_FILE = rb"(?i)\.(jsonl?|ndjson|db|sqlite3?|zst|gz|pb|bin|msgpack)(\.|$)"
_SESSION_WORD = r"(?i)session|conversation|chat|thread|rollout|transcript|message"
_PROMPT = rb'"(role|type|kind|sender|author|speaker|from)"\s*:\s*"(?i:user|human|assistant)["_.-]'


class _File(Struct, array_like=True):
    stamp: tuple[int, int]
    is_session: bool


class _Folder(Struct, array_like=True):
    changed: int
    folders: list[bytes]
    files: dict[bytes, _File]  # those of a kind that can hold data, and that are not known


def report_unknown_files(
    scan: Scan, store: str, known: Sequence[str], taken: Callable[[], Collection[str]]
) -> None:
    """Tell `scan` of each folder with such files. `taken` gives the paths of the sources."""
    key, version = f"unknown files\n{store}", str(zlib.crc32(repr(known).encode()))
    before = scan.recall(key, version, dict[bytes, _Folder]) or {}
    after = dict(_Walk(os.fsencode(store), known, taken, before).folders())
    if after != before:
        scan.keep(key, version, after)
    told = [problem.path for problem in (*scan.unsupported, *scan.problems)]
    for folder in after.values():
        paths = [os.fsdecode(path) for path, file in folder.files.items() if file.is_session]
        paths = [path for path in paths if not any(path.startswith(each) for each in told)]
        if paths:
            more = f", and so do {len(paths) - 1} more beside it" if len(paths) > 1 else ""
            scan.unknown(paths[0], f"looks like a conversation that cly does not read{more}")


class _Walk:
    def __init__(
        self,
        store: bytes,
        known: Sequence[str],
        taken: Callable[[], Collection[str]],
        before: dict[bytes, _Folder],
    ) -> None:
        self._store, self._patterns, self._paths, self._before = store, known, taken, before

    def folders(self) -> Iterator[tuple[bytes, _Folder]]:
        """Yield each folder that is not known to be something else, the shallow ones first."""
        waiting = [(self._store, 0)]
        for _, (path, depth) in zip(range(_MOST_FOLDERS), waiting, strict=False):
            try:
                folder = self._folder(path)
            except OSError:  # If the reader needs this folder, the reader has reported it.
                continue
            yield path, folder
            if depth < _DEEPEST:
                waiting += [(below, depth + 1) for below in folder.folders]

    def _folder(self, path: bytes) -> _Folder:
        old, changed = self._before.get(path), os.stat(path).st_mtime_ns
        if old and old.changed == changed:
            if not old.files:
                return old
            folders, names = old.folders, list(old.files)
        else:
            # A file made within the same tick of the clock would leave the folder's time as it is.
            if abs(time.time() - changed / 1e9) < _CLOCK_TICK_SECONDS:
                time.sleep(_CLOCK_TICK_SECONDS)
            folders, names = self._list(path)
        files = {}
        for name in names:
            with suppress(OSError):
                files[name] = self._file(name, old.files.get(name) if old else None)
        return _Folder(changed, folders, files)

    def _list(self, folder: bytes) -> tuple[list[bytes], list[bytes]]:
        folders, files = [], []
        with os.scandir(folder) as listing:
            for entry in listing:
                is_folder = entry.is_dir(follow_symlinks=False)
                name = entry.path.replace(os.sep.encode(), b"/") + b"/" * is_folder
                if self._known.match(name[::-1]):
                    continue
                if is_folder:
                    folders.append(entry.path)
                elif re.search(_DATA_FILE, entry.name) and entry.is_file():
                    files += [] if os.fsdecode(entry.path) in self._taken else [entry.path]
        return sorted(folders), sorted(files)[-_MOST_FILES_A_FOLDER:]

    def _file(self, path: bytes, old: _File | None) -> _File:
        status = os.stat(path)
        stamp = (status.st_size, status.st_mtime_ns)
        # An open database changes only its log, so one that is still empty is opened each time.
        if old and (old.is_session or (old.stamp == stamp and not os.path.exists(path + b"-wal"))):
            return old
        name = os.fsdecode(path[len(self._store) :])
        return _File(stamp, status.st_size > 0 and _is_session(os.fsdecode(path), name))

    @cached_property
    def _known(self) -> re.Pattern[bytes]:
        """Match a reversed path against the reversed patterns, which is matching from its end."""
        ends = (re.escape(each[::-1]) for each in (*self._patterns, *_NEVER_HISTORY.split()))
        return re.compile(f"(?:{'|'.join(ends)})/".replace(r"\*", "[^/]*").encode())

    @cached_property
    def _taken(self) -> Collection[str]:
        return self._paths()


def _is_session(path: str, name: str) -> bool:
    """Return whether a file's start, or else its `name` within the store, suggests a chat."""
    from cly.ingest import database

    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"SQLite format 3"):
        with suppress(ClyError), database.snapshot(path) as connection:
            return any(
                re.search(_SESSION_WORD, table) for table in database.filled_tables(connection)
            )
        return False
    if re.search(_PROMPT, head.replace(b"\0", b"")):
        return True
    return not path.endswith(".json") and bool(re.search(_SESSION_WORD, name))
