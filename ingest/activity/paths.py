"""Give a file that a tool edited one spelling, on whichever system the tool ran."""

import os
import posixpath
from pathlib import Path

from msgspec import Struct

from cly.store.filters import directory_spellings, place_of
from cly.store.model import Session
from cly.store.projects.worktrees import worktrees
from cly.store.system.text import well_formed


class FileQuery(Struct, frozen=True):
    spellings: tuple[str, ...] = ()
    ending: str | None = None  # matches in any project
    path: Path | None = None  # the file on this machine


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\\\")) or path[1:3] in (":\\", ":/")


def resolved(path: str, directory: str | None, session: Session) -> str:
    if path.startswith("~/") and session.origin:
        path = session.origin.home + path[1:]
    for folder in (directory, session.directory):
        if folder and not is_absolute(path):
            path = f"{folder}/{path}"
    return normal(path)


def normal(path: str) -> str:
    return posixpath.normpath(place_of(well_formed(path)))


def file_name(path: str) -> str:
    """Return the last part of a path, spelled so that it is the same on every system."""
    return posixpath.basename(normal(path)).lower()


def below_home(path: str, home: str | None) -> str:
    """Spell a path within `home` with a `~`.

    It is then the same on two machines that keep a project at the same place in their homes.
    """
    top = place_of(home) if home else "/"
    return f"~/{path[len(top) :]}" if top != "/" and path.startswith(top) else path


def file_query(name: str, directory: Path | None = None) -> FileQuery:
    """Return what a user in `directory` means: that file, in any worktree of its repository.

    A relative name that means nothing there matches the end of any path.
    """
    if not is_absolute(name) and not name.startswith("~"):
        if not directory or not (os.path.lexists(directory / name) or worktrees(directory)):
            return FileQuery(ending="/" + posixpath.normpath(well_formed(name).replace("\\", "/")))
        name = str(directory / name)
    paths = list(directory_spellings(name.replace("\0", "")))
    real = Path(paths[-1])
    if tops := worktrees(real.parent) if real.is_absolute() else ():
        paths += [os.path.join(top, os.path.relpath(real, tops[0])) for top in tops]
    spellings = [normal(path) for path in paths]
    portable = [below_home(path, os.path.expanduser("~")) for path in spellings]
    return FileQuery(
        tuple(dict.fromkeys(spellings + portable)), path=real if real.is_absolute() else None
    )
