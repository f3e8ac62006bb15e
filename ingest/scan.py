"""Walk an agent's store without reading it, and remember what had to be read."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from cly.ingest.pipeline.folder_digest import FolderDigest
from cly.ingest.pipeline.unchanged_folders import UnchangedFolders
from cly.store.caches.cursors import Cursors, Discovery
from cly.store.errors import ClyError
from cly.store.system import long_paths
from cly.store.system.files import is_apple_double

T = TypeVar("T")
Found = tuple[str, os.stat_result]

UNKNOWN_DATA = "data-unknown"


class Problem(msgspec.Struct, frozen=True):
    """A problem is something that a capture could not read, or has to tell about."""

    agent: str
    path: str
    cause: str
    line: int | None = None
    code: str = "source-unreadable"

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.cause}"


def needs_export(agent: str, path: str, why: str) -> Problem:
    cause = f"{why}; export it and use `cly document import`"
    return Problem(agent, path, cause, code="needs-export")


def unknown_data(agent: str, path: str, what: str) -> Problem:
    cause = f"{what}; messages may be missed until you upgrade cly"
    return Problem(agent, path, cause, code=UNKNOWN_DATA)


def stamp(*stats: os.stat_result) -> str:
    """Return a stamp that changes when any of the files does.

    It changes also where a tool put the old mtime back.
    """
    return ",".join([f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in stats])


class Scan:
    """This is one agent's discovery. What goes wrong costs that file, and is kept in `problems`."""

    def __init__(
        self, agent: str, cursors: Cursors | None = None, unchanged: UnchangedFolders | None = None
    ) -> None:
        self.agent = agent
        self.problems: list[Problem] = []
        self.unsupported: list[Problem] = []
        self.learned: dict[bytes, Discovery] = {}
        self.unchanged = unchanged
        self._cursors = cursors

    @property
    def passed_over(self) -> int:
        return self.unchanged.passed_over if self.unchanged else 0

    def walk(self, top: Path | str, suffixes: tuple[str, ...] = ("",)) -> Iterator[Found]:
        """Yield the regular files at or below `top` whose names end in one of `suffixes`."""
        top = os.fspath(top)
        if os.path.isdir(top):
            yield from self._walk(top, suffixes, set())
        elif top.endswith(suffixes) and os.path.lexists(top) and (status := self.regular(top)):
            yield top, status
        else:
            self._report_if_too_long(top)

    def regular(self, path: str) -> os.stat_result | None:
        """Return a regular file's status. Anything else is reported: opening a FIFO would hang."""
        try:
            status = os.stat(path)
        except OSError as error:
            if os.path.lexists(path):
                self.fail(path, error.strerror or str(error))
            self._report_if_too_long(path)
            return None
        if stat.S_ISREG(status.st_mode):
            return status
        self.fail(path, "not a regular file")
        return None

    def remember(self, key: str, version: str, shape: type[T], compute: Callable[[], T]) -> T:
        """Return `compute()`, or its result from an earlier capture with this key and version."""
        value = self.recall(key, version, shape)
        if value is None:
            value = compute()
            self.keep(key, version, value)
        return value

    def recall(self, key: str, version: str, shape: type[T]) -> T | None:
        """Return what was kept under this key and version, if anything was."""
        name = os.fsencode(key)
        known = self.learned.get(name) or (
            self._cursors and self._cursors.discovery(self.agent, name)
        )
        if known and known.version == version:
            return msgspec.msgpack.decode(known.value, type=shape)
        return None

    def keep(self, key: str, version: str, value: object) -> None:
        self.learned[os.fsencode(key)] = Discovery(version, msgspec.msgpack.encode(value))

    def unless_unchanged(
        self,
        digests: Sequence[FolderDigest],
        discover: Callable[[], Iterable[T]],
        context: str = "",
    ) -> Iterable[T]:
        """Return the sources of these folders; none if a capture may pass them over as they are.

        They must depend on nothing but the folders' files and `context`.
        """
        return self.unchanged.sources(digests, context, discover) if self.unchanged else discover()

    def fail(self, path: Path | str, cause: str, *, code: str = "source-unreadable") -> None:
        self.problems.append(Problem(self.agent, os.fspath(path), cause, code=code))

    def cannot_list(self, folder: str, error: OSError) -> None:
        """Report a folder that could not be listed, unless there is no such folder."""
        if isinstance(error, FileNotFoundError | NotADirectoryError) or os.path.isfile(folder):
            self._report_if_too_long(folder)
        else:
            self.fail(folder, error.strerror or str(error))

    def needs_export(self, path: Path | str, why: str) -> None:
        """Note history in a format that cly does not know."""
        self.unsupported.append(needs_export(self.agent, os.fspath(path), why))

    def unknown(self, path: Path | str, what: str) -> None:
        """Note data that the reader neither takes nor knows to be no conversation."""
        self.unsupported.append(unknown_data(self.agent, os.fspath(path), what))

    def _report_if_too_long(self, path: str) -> None:
        if long_paths.is_out_of_reach(path):
            self.fail(path, f"the path is too long. {long_paths.ADVICE}")

    def _walk(self, folder: str, suffixes: tuple[str, ...], seen: set[str]) -> Iterator[Found]:
        try:
            with os.scandir(folder) as listing:
                children = sorted(listing, key=lambda child: child.name)
        except OSError as error:
            self.cannot_list(folder, error)
            return
        for child in children:
            if is_apple_double(child.name):
                continue
            if child.is_symlink() and os.path.isdir(child.path):
                target = os.path.realpath(child.path)
                leads_back = Path(os.path.realpath(folder)).is_relative_to(target)
                if not leads_back and target not in seen:
                    seen.add(target)
                    yield from self._walk(child.path, suffixes, seen)
            elif child.is_dir(follow_symlinks=False):
                yield from self._walk(child.path, suffixes, seen)
            elif child.name.endswith(suffixes) and (status := self.regular(child.path)):
                yield child.path, status


def cause_of(error: Exception) -> str:
    """Return a failure in a few words, for a problem that already names its file."""
    if isinstance(error, ClyError):
        return f"{error.message} {error.hint}".strip()
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"{type(error).__name__}: {str(error)[:200]}"
