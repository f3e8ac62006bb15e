"""Find the folder on this machine in which a session from elsewhere can go on."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from cly.store.config.locations import home
from cly.store.library import Library
from cly.store.model import Session
from cly.store.projects.identity import project_at, top_of
from cly.store.projects.known_clones import chosen_folders, known_clones, remember_folder
from cly.store.projects.scope import ProjectSettings
from cly.store.projects.worktrees import current_branch, worktrees

_SEARCH_DEPTH = 4
_MOST_FOLDERS = 5000
_NEVER_SEARCHED = {"node_modules", "Library", "AppData", "venv", "vendor"}


def directory_here(session: Session, usual: str | None) -> str | None:
    """Return `usual` if it suits the session, and else its place in a clone of its project.

    A folder that the user once chose for the session's directory counts as such a clone.
    """
    is_there = bool(usual and os.path.isdir(usual))
    if usual and is_there and (not session.project or _is_clone(usual, session) is not False):
        return usual
    chosen = chosen_folders().get(session.directory or "")
    if chosen and os.path.isdir(chosen) and not _is_clone(os.getcwd(), session):
        return chosen
    if not session.project:
        return usual
    clone = next((each for each in _candidates(session, usual) if _is_clone(each, session)), None)
    if not clone:
        return usual
    tops = worktrees(Path(os.path.realpath(clone)))
    top = next((each for each in tops if current_branch(Path(each)) == session.branch), tops[0])
    below = Path(os.path.realpath(os.path.join(top, session.project.place.replace("\0", ""))))
    return str(below) if os.path.isdir(below) and below.is_relative_to(top) else top


def remember_choice(session: Session, directory: str) -> None:
    """Keep the user's choice of a folder for the other sessions of that directory and project."""
    if session.directory and os.path.isdir(directory):
        remember_folder(session.directory, directory)


def _is_clone(folder: str, session: Session) -> bool | None:
    """Tell whether a folder is in the session's project; None if it is in no known repository."""
    project = project_at(folder) if os.path.isdir(folder) else None
    if not project or not (project.root or project.origin):
        return None
    alike = ProjectSettings.configured().filter_for(project, folder, whole=True)
    return bool(alike and alike.holds(session))


def _candidates(session: Session, usual: str | None) -> Iterator[str]:
    """Yield folders that may be in a clone, the likeliest and the cheapest to find first."""
    yield os.getcwd()
    yield from reversed(chosen_folders().values())
    yield from reversed(known_clones())
    with Library.open() as library:
        tally = sorted(library.catalog.tally(), key=lambda pair: -pair[1])
    ours = (
        each for each, _ in tally if each.project and each.origin and each.origin.home == home()
    )
    yield from dict.fromkeys(filter(None, map(top_of, ours)))
    # A removed worktree often lay beside its repository.
    beside = [os.path.dirname(usual)] if usual else []
    found = chain(_repositories_below(beside, 1), _repositories_below([home()], _SEARCH_DEPTH))
    name = session.project.name.lower() if session.project else ""
    yield from sorted(found, key=lambda top: os.path.basename(top).lower() != name)


def _repositories_below(folders: list[str], depth: int) -> Iterator[str]:
    for _ in range(depth):
        below = list(islice(chain.from_iterable(map(_subfolders, folders)), _MOST_FOLDERS))
        tops = {each for each in below if os.path.lexists(os.path.join(each, ".git"))}
        yield from sorted(tops)
        folders = [each for each in below if each not in tops]


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            shown = (e for e in entries if e.name[0] != "." and e.name not in _NEVER_SEARCHED)
            return [entry.path for entry in shown if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
