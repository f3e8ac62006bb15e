"""Write a session's files: all are staged first, and the transcript appears last."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cly.restore.transplant.logs import KeyOf, followed_by, missing_lines, read_local
from cly.restore.transplant.transplant import Chunks, Edit
from cly.store.bundles.manifest import stays_inside
from cly.store.errors import ClyError
from cly.store.system.files import create_private, replace_file, sync_file, sync_folder

_STAGE = ".cly-restore"


class FileChange(NamedTuple):
    path: Path
    content: Chunks
    # The size and time of the file that it extends; None where there is to be no such file.
    seen: tuple[int, int] | None = None


def status_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


def log_change(
    path: Path, content: Chunks, key_of: KeyOf, *, only_prefix: bool
) -> list[FileChange]:
    """Create the log, or append what it lacks."""
    seen = status_of(path)
    if not seen or not seen[0]:
        return [FileChange(path, content, seen)]
    more = missing_lines(path, content, key_of, only_prefix=only_prefix)
    return [FileChange(path, lambda: followed_by(read_local(path), more()), seen)] if more else []


def side_change(path: Path, content: Chunks, key_of: KeyOf) -> list[FileChange]:
    """Plan a side file. A subagent's log can grow, and any other file that exists stays."""
    if path.name.endswith(".jsonl"):
        return log_change(path, content, key_of, only_prefix=True)
    return [] if os.path.lexists(path) else [FileChange(path, content)]


def is_side_file(name: str, *folders: str) -> bool:
    """Return whether a side file may be written. An agent could take a hidden one for settings."""
    folder, slash, _ = name.partition("/")
    return bool(slash) and folder in folders and "/." not in name and stays_inside(name)


class FileEdit(Edit):
    """This edit writes a session's files.

    Files get the present time, so an agent's clean-up does not take them for expired.
    """

    def __init__(
        self,
        path: Path,
        changes: Sequence[FileChange],
        left_out: Sequence[str] = (),
        before: Callable[[], None] | None = None,
    ) -> None:
        """Take `changes`, which take effect in their order.

        `before` runs when all of them are staged.
        """
        self.path, self.left_out = path, left_out
        self._changes, self._before = changes, before

    def is_empty(self) -> bool:
        return not self._changes

    def rehearse(self) -> None:
        for change in self._changes:
            deque(change.content(), maxlen=0)

    def apply(self) -> None:
        stage = self.path.parent / _STAGE
        shutil.rmtree(stage, ignore_errors=True)
        created: list[Path] = []
        try:
            _make_folder(stage, created)
            staged = [_stage(change, stage / f"{n}.tmp") for n, change in enumerate(self._changes)]
            for change in self._changes:
                _require_unchanged(change)
                _make_folder(change.path.parent, created)
            if self._before:
                self._before()
            for file, change in zip(staged, self._changes, strict=True):
                replace_file(file, change.path)
                created += [] if change.seen else [change.path]
                sync_folder(change.path.parent)
        except BaseException:
            shutil.rmtree(stage, ignore_errors=True)
            for path in reversed(created):
                with suppress(OSError):
                    (os.rmdir if path.is_dir() else os.unlink)(path)
            raise
        stage.rmdir()


def _stage(change: FileChange, file: Path) -> Path:
    with create_private(file) as out:
        out.writelines(change.content())
        out.flush()
        sync_file(out.fileno())
    return file


def _require_unchanged(change: FileChange) -> None:
    if status_of(change.path) != change.seen:
        raise ClyError(
            f"{change.path} changed during the restore, so an agent is writing to it.",
            hint="Close that agent and run the command again, or add --new-id.",
            code="session-open",
        )


def _make_folder(folder: Path, created: list[Path]) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, created)
        folder.mkdir(0o700)
        created.append(folder)
