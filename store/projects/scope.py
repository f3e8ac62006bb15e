"""Choose a project's sessions, from a folder of any of its clones."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cly.store.config.settings import Table, read_table
from cly.store.filters import Filter, ProjectFilter, directory_spellings, place_of
from cly.store.model import Project
from cly.store.projects.identity import project_at, top_of
from cly.store.projects.origins import is_local, normal_origin
from cly.store.projects.worktrees import find_checkout, worktrees

if TYPE_CHECKING:
    from cly.store.caches.catalog import Catalog

_EVERYTHING = Filter()
_SAMPLE = 100


class ProjectSettings(Table, frozen=True):
    """This holds the config file's [projects] table."""

    separate: tuple[str, ...] = ()  # origins or folders, each a project of its own

    @classmethod
    def configured(cls) -> "ProjectSettings":
        return read_table("projects", cls)

    def filter_for(
        self, project: Project, directory: str | None, *, whole: bool = False
    ) -> ProjectFilter | None:
        """Return what matches a project's place, or the `whole` of it, in its other checkouts."""
        place = "" if whole else project.place
        origins = tuple(filter(None, map(normal_origin, self.separate)))
        folders = tuple(
            folder
            for name in filter(is_local, self.separate)
            for folder in _with_worktrees(directory_spellings(name))
        )
        if place_of(directory or "").startswith(tuple(map(place_of, folders))):
            return None
        if project.origin in origins:
            return ProjectFilter(None, project.origin, place)
        return ProjectFilter(project.root, project.origin, place, origins, folders)


def here(which: Filter = _EVERYTHING) -> Filter | None:
    """Narrow a filter to the whole project of the current directory. Outside one, return None."""
    checkout = find_checkout(Path.cwd())
    return in_folder(str(checkout.top), which, remember=True) if checkout else None


def in_folder(
    folder: str,
    which: Filter = _EVERYTHING,
    catalog: "Catalog | None" = None,
    *,
    remember: bool = False,
) -> Filter:
    """Narrow a filter to a folder, and to the same folder in every other checkout of its project.

    With a catalog, the folder may also be the top of a checkout that is gone or on another machine.
    """
    spellings = directory_spellings(folder)
    which = replace(which, directories=_with_worktrees(spellings))
    project = project_at(spellings[-1], remember=remember) if os.path.isdir(spellings[-1]) else None
    if not project and catalog:
        sessions = (
            entry.session for entry in catalog.select(Filter(directories=spellings), _SAMPLE)
        )
        tops = ((place_of(top_of(each) or ""), each.project) for each in sessions if each.project)
        found = next((known for top, known in tops if top == place_of(spellings[0])), None)
        project = found and replace(found, place="")
    if not project:
        return which
    return replace(which, project=ProjectSettings.configured().filter_for(project, spellings[-1]))


def _with_worktrees(spellings: tuple[str, ...]) -> tuple[str, ...]:
    real = spellings[-1]
    tops = worktrees(Path(real)) if os.path.isdir(real) else ()
    others = (os.path.normpath(os.path.join(top, os.path.relpath(real, tops[0]))) for top in tops)
    return tuple(dict.fromkeys([*spellings, *others]))
