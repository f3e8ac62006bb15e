"""What an agent may see: everything, or one project."""

from pathlib import Path

from cly.store.errors import SessionAmbiguous, SessionNotFound, UsageError
from cly.store.filters import directory_spellings, place_of
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.worktrees import worktrees


class Scope:
    def __init__(self, project: str | None) -> None:
        if project is not None and not project.strip():
            raise UsageError("--project is empty.", hint="Name a folder, such as `.`.")
        self.directories = project_directories(project) if project else ()

    def narrowed(self, project: str | None) -> tuple[str, ...]:
        """A tool's own `project` can only choose a part of what is allowed."""
        wanted = project_directories(project) if project else self.directories
        allowed = tuple(directory for directory in wanted if self._holds(directory))
        if wanted and not allowed:
            raise UsageError(
                "This server shows only one project, and that is not it.",
                hint="Leave out `project`.",
            )
        return allowed

    def find(self, library: Library, name: str) -> Entry:
        """A session outside the scope is answered exactly as one that does not exist."""
        try:
            entry = library.find(name)
            if self._holds(entry.session.directory):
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

    def _holds(self, directory: str | None) -> bool:
        tops = tuple(map(place_of, self.directories))
        return not tops or bool(directory and place_of(directory).startswith(tops))


def project_directories(project: str) -> tuple[str, ...]:
    """The folder; and where it is the top of a repository, that repository's other worktrees."""
    spellings = directory_spellings(project)
    tops = worktrees(Path(spellings[-1]))
    return (*spellings, *tops[1:]) if tops[:1] == spellings[-1:] else spellings
