"""Find the project of a session, as it is captured or after it was archived without one."""

import os
import socket
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cly.ingest.pipeline.jobs import Workplace
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry, Project, Session
from cly.store.projects.identity import project_of, project_of_removed_worktree, top_of
from cly.store.projects.known_clones import known_clones
from cly.store.system.text import well_formed
from cly.store.tree.sessions import native_trees, write_session

if TYPE_CHECKING:
    from cly.ingest.redaction import Redactor


def best_project(session: Session, earlier: Project | None, workplace: Workplace) -> Project | None:
    """Choose among what the directory tells now, what it told before, and what the records tell."""
    found = _told(session.directory, session.all_branches, workplace.root)
    found = redacted_project(found, workplace.redactor)
    is_there = found and os.path.isdir(session.directory or "")
    choices = [found, earlier, session.project] if is_there else [earlier, found, session.project]
    known = [project for project in choices if project]
    return max(known, key=lambda project: bool(project.root), default=None)


@lru_cache(1024)
def _told(directory: str | None, branches: tuple[str, ...], step: str) -> Project | None:
    """Look at a directory once in each step of a capture, which the library's tree identifies."""
    return project_of(directory, branches) or project_of_removed_worktree(
        directory, branches, known_clones
    )


def redacted_project(project: Project | None, redactor: "Redactor") -> Project | None:
    return project and Project(
        redactor.text(project.name),
        project.root,
        project.origin and redactor.text(project.origin),
        redactor.text(project.place),
    )


def complete_projects(library: Library, wait: float) -> str | None:
    """Give this machine's archived sessions the projects that can be told now; return the commit.

    A session may be older than its repository, or than the version of cly that records projects.
    """
    if not _completions(library):
        return None
    from cly.ingest.redaction import Redactor

    redactor = Redactor.configured()
    with library.transaction(wait) as transaction:
        objects = transaction.objects
        for old, project in _completions(library):
            session = replace(old.session, project=redacted_project(project, redactor))
            new = write_session(objects, session, old.revision, native_trees(objects, old))
            transaction.put_session(new, replaces=[old.tree])
        return transaction.commit("Record the project of")


def _completions(library: Library) -> list[tuple[Entry, Project]]:
    """Return each session for which a better project can be told, with that project."""
    host = well_formed(socket.gethostname())
    tally = library.catalog.tally()
    samples = [each for each, _ in tally if each.origin and each.origin.host == host]
    settled = [each for each in samples if each.project and each.project.root]
    by_directory = {each.directory: each.project for each in settled}
    tops = {*known_clones(), *filter(None, map(top_of, settled))}
    found = []
    for sample in samples:
        old, directory = sample.project, sample.directory
        if not directory or (old and old.root):
            continue
        project = (
            project_of(directory, sample.all_branches)
            or (by_directory.get(directory) if sample.branch else None)
            or project_of_removed_worktree(directory, sample.all_branches, lambda: tops)
        )
        # An origin from the session's own records outweighs whatever has taken its directory.
        if project and (not old or (project.root and old.origin in (None, project.origin))):
            near = Filter(
                agents=(sample.agent,), host=host, directories=(directory,), unlisted=True
            )
            stored = library.catalog.select_stored(near)
            alike = (each for each in stored if _key(each.session) == _key(sample))
            found += [(entry, project) for entry in alike]
    return found


def _key(session: Session) -> object:
    return session.directory, session.project, session.all_branches
