"""Narrow a filter to the sessions behind a file or a commit."""

import os
from collections.abc import Sequence
from heapq import merge
from pathlib import Path
from typing import NamedTuple

from cly.ingest.activity.index import Activity
from cly.ingest.activity.paths import FileQuery, file_name, normal
from cly.ingest.attribution.commits import Match, sessions_behind
from cly.ingest.attribution.edits import among
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.commits import former_names
from cly.store.projects.identity import top_of
from cly.store.projects.scope import in_folder
from cly.store.projects.worktrees import find_checkout, worktrees
from cly.store.shares.libraries import Libraries

_EDITED = """SELECT DISTINCT folder, path, coalesce(calls.time, '') FROM made_edits AS edit
    JOIN files ON files.id = edit.file JOIN sessions ON sessions.id = session
    LEFT JOIN calls USING (file, page, step) WHERE instr(lower(path), ?)"""
_ALWAYS = "~"


class Selection(NamedTuple):
    which: Filter
    matches: list[Match] | None  # for a commit, the best first

    def entries(
        self, library: Library | Libraries, limit: int | None, offset: int = 0
    ) -> list[Entry]:
        if self.matches is None:
            return library.sessions(self.which, limit, offset)
        return [match.entry for match in self.matches][offset:][:limit]


def select(
    activity: Activity,
    which: Filter,
    file: FileQuery | None,
    commit: str | None,
    directory: Path | None,
) -> Selection:
    """Keep the sessions that edited `file` and are behind the `commit` of `directory`."""
    if file:
        which = among(which, activity.editors(file) | _editors_in_project(activity, file))
    if not commit:
        return Selection(which, None)
    matches = sessions_behind(activity, commit, directory, which)
    return Selection(among(which, [match.entry.folder for match in matches]), matches)


def select_in_all(
    activities: Sequence[Activity],
    which: Filter,
    file: FileQuery | None,
    commit: str | None,
    directory: Path | None,
) -> Selection:
    """Select in the user's library and in the teammates'. No folder is in both."""
    found = [select(activity, which, file, commit, directory) for activity in activities]
    if len(found) == 1 or not (file or commit):
        return found[0] if found else Selection(which, None)
    which = among(which, (folder for each in found for folder in each.which.folders or ()))
    # Each list keeps its own order, which also weighs how a session was matched.
    matches = merge(*(each.matches or [] for each in found), key=lambda match: -match.share)
    return Selection(which, list(matches) if commit else None)


def _editors_in_project(activity: Activity, query: FileQuery) -> set[str]:
    """Return the sessions that edited the file in any clone, also under a name that it once had."""
    checkout = find_checkout(query.path) if query.path else None
    if not checkout or not query.path or os.path.isdir(query.path):
        return set()
    place = checkout.place(query.path)
    project, tops, found = in_folder(str(checkout.top)), worktrees(checkout.top), set()
    for name, until in (former_names(checkout.top, place) | {place: _ALWAYS}).items():
        ending = file_name(name)
        rows = activity.connection.execute(_EDITED, [ending if ending.isascii() else ""]).fetchall()
        edited = {(folder, path) for folder, path, time in rows if time <= until}
        here = {normal(f"{top}/{name}") for top in tops}
        found |= {folder for folder, path in edited if path in here}
        for entry in activity.library.sessions(among(project, {folder for folder, _ in edited})):
            if (entry.folder, normal(f"{top_of(entry.session)}/{name}")) in edited:
                found.add(entry.folder)
    return found
