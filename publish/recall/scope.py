"""Decide what an agent may see: everything, or one project."""

from pathlib import Path

from msgspec.structs import replace

from cly.store.errors import SessionAmbiguous, SessionNotFound, UsageError
from cly.store.filters import Filter, place_of
from cly.store.model import Entry
from cly.store.projects.scope import in_folder
from cly.store.shares.libraries import Libraries


class Scope:
    def __init__(self, project: str | None) -> None:
        if project is not None and not project.strip():
            raise UsageError("--project is empty.", hint="Name a folder, such as `.`.")
        self.allowed = in_folder(project) if project else Filter()
        self.directories = self.allowed.directories
        self.folder = self.directories[0] if self.directories else ""

    def require_file(self, path: Path) -> None:
        if self.directories and not self._holds(str(path)):
            raise UsageError(
                "This server shows only one project, and that file is not in it.",
                hint=f"Name a file below {self.folder}.",
            )

    def narrowed(self, libraries: Libraries, project: str | None) -> Filter:
        """Return what a tool may see. Its own `project` can only choose a part of that."""
        if not project:
            return self.allowed
        wanted = in_folder(project, catalog=libraries.mine.catalog)
        if not self.directories:
            return wanted
        folders: set[str] = set()
        for library in libraries.holding():
            allowed = library.catalog.trees(replace(self.allowed, unlisted=True))
            folders |= allowed.keys() & library.catalog.trees(replace(wanted, unlisted=True))
        if not (folders or any(map(self._holds, wanted.directories))):
            raise UsageError(
                "This server shows only one project, and that is not it.",
                hint="Leave out `project`.",
            )
        return replace(wanted, folders=tuple(folders))

    def find(self, libraries: Libraries, name: str) -> Entry:
        """Find a session. One outside the scope is answered exactly as one that does not exist."""
        try:
            entry = libraries.find(name)
            if libraries.count(replace(self.allowed, folders=(entry.folder,), unlisted=True)):
                return entry
        except SessionNotFound:
            pass
        except SessionAmbiguous:
            if not self.directories:
                raise
        raise SessionNotFound(
            f"No session is named {name!r}.",
            hint="Give the whole name, as search_sessions and list_sessions print it.",
        )

    def _holds(self, path: str) -> bool:
        return place_of(path).startswith(tuple(map(place_of, self.directories)))
