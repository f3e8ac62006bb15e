"""Decide which sessions a save packs."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cly.restore.transplant.registry import obstacle, require_transplant
from cly.store.errors import ClyError, NothingSelected, UsageError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.scope import here, in_folder
from cly.store.system.progress import Progress


class Selection(NamedTuple):
    entries: list[Entry]
    passed_over: dict[str, str]  # the cause, by the session's name
    unmatched: Sequence[str] = ()  # named, and left out by the filter


def capture_first(library: Library, names: Sequence[str], progress: Progress) -> list[str]:
    """Capture what is new before a save, and return what could not be read.

    Unlike a listing, a save waits for another writer: a stale bundle would go unnoticed.
    """
    from cly.ingest.capture import Request, capture

    problems = capture(library, Request(), progress).problems
    ids = [name.rpartition(":")[2].partition("~")[0] for name in names]
    for problem in problems:
        may_be_wanted = not ids or any(each in problem.path for each in ids)
        if problem.code == "redaction-failed" and may_be_wanted:
            hint = "Nothing was saved. Check [redaction] patterns, or name other sessions."
            raise ClyError(str(problem), hint=hint, code=problem.code)
    return list(map(str, problems))


def select_for_save(
    library: Library, names: Sequence[str], which: Filter, *, everywhere: bool
) -> Selection:
    """Select the named sessions, or else those that match, by default in this repository."""
    if names:
        return _named(library, names, which)
    if not (everywhere or which.directories):
        which = here(which) or in_folder(".", which)
    causes = {entry.name: (entry, _cause(entry)) for entry in library.sessions(which)}
    entries = [entry for entry, cause in causes.values() if not cause]
    passed_over = {name: cause for name, (_, cause) in causes.items() if cause}
    if not entries:
        where = f" in {which.directories[0]}" if which.directories else ""
        branch = f" on branch {which.branch}" if which.branch else ""
        able = " that can be resumed" if passed_over else ""
        hint = "`cly list --all` shows the ids; --all looks in every directory."
        raise NothingSelected(
            f"There is no session{able}{where}{branch}.", hint=hint, code="no-sessions"
        )
    return Selection(entries, passed_over)


def _cause(entry: Entry) -> str:
    return "it is a second side; save it by its name" if entry.variant else obstacle(entry.session)


def _named(library: Library, names: Sequence[str], which: Filter) -> Selection:
    entries = list({entry.folder: entry for entry in map(library.find, names)}.values())
    matching = library.sessions(
        replace(which, folders=tuple(entry.folder for entry in entries), unlisted=True)
    )
    if not matching:
        raise NothingSelected("No named session matches the other options.", code="no-sessions")
    if len({(each.session.agent, each.session.session_id) for each in matching}) < len(matching):
        raise UsageError("Two sides of one session need two bundles.", hint="Save each by itself.")
    for entry in matching:
        require_transplant(entry.session)
    kept = {entry.folder for entry in matching}
    return Selection(matching, {}, [entry.name for entry in entries if entry.folder not in kept])
