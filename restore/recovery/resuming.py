"""Continue one conversation, archived or only registered, in this terminal."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from cly.ingest.agents.catalog import CATALOG, can
from cly.restore.recovery.histories import History, locate
from cly.restore.recovery.plan import no_history
from cly.restore.recovery.states import Conversation
from cly.restore.recovery.survey import ambiguous, find, matching
from cly.restore.reopen.bypass import trust_in
from cly.restore.reopen.plan import Planner, Reopening, resume_arguments
from cly.restore.runs.fold import Run
from cly.restore.transplant.destination import local_directory
from cly.store.errors import ClyError, SessionNotFound
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.clones import directory_here

if TYPE_CHECKING:
    from cly.restore.transplant.restoring import Outcome


class Resumption(Struct, frozen=True):
    session_id: str
    reopening: Reopening
    history: History  # an Entry where the agent's own copy is gone, or behind the archive
    dropped: Sequence[str]
    warnings: Sequence[str]  # about putting the history back
    entry: Entry | None = None
    is_relocated: bool = False  # Its directory is gone, and another checkout takes its place.
    redacted_values: int = 0  # markers in the history that is put back


def plan_resumption(
    library: Library,
    found: Sequence[Conversation],
    name: str,
    *,
    directory: str | None = None,
    fork: bool = False,
    keep_bypass: bool = False,
) -> Resumption:
    conversation, entry = _identify(library, found, name)
    run, session_id = conversation.run, conversation.session_id
    if conversation.status == "live" and not (fork or conversation.is_hosted):
        hint = "Use that window, or open a copy with --fork."
        raise ClyError(
            f"{run.agent} already has {session_id} open.", hint=hint, code="already-open"
        )
    resume_arguments(run.agent, session_id, fork=fork)
    chosen = directory and local_directory(directory)
    run = structs.replace(run, directory=chosen or run.directory)
    history = locate([conversation]).get(conversation.key) if run.store else None
    warnings: Sequence[str] = ()
    redacted = 0
    if entry and conversation.status != "live":
        run, history, placed = _placed(library, run, entry)
        warnings, redacted = placed.warnings, placed.redacted_values
        run = _moved(run, chosen) if chosen else run
    if not history:
        raise no_history(session_id)
    if not os.path.isdir(run.directory):
        if entry and not chosen and (clone := directory_here(entry.session, None)):
            plan = plan_resumption(
                library, found, name, directory=clone, fork=fork, keep_bypass=keep_bypass
            )
            return structs.replace(plan, is_relocated=True)
        message = f"The directory {run.directory or 'of this session'} does not exist."
        hint = "Create it again, or name another with --dir."
        raise ClyError(message, hint=hint, code="directory-missing")
    trust = trust_in("registry", keep_bypass=keep_bypass)
    reopening, dropped, _ = Planner(fork=fork).plan(run, session_id, trust, history)
    return Resumption(
        session_id, reopening, history, dropped, warnings, entry, redacted_values=redacted
    )


def _identify(
    library: Library, found: Sequence[Conversation], name: str
) -> tuple[Conversation, Entry | None]:
    try:
        entry = library.find(name)
    except SessionNotFound:
        if not matching(found, name):
            raise
        return find(found, name), None
    key = (entry.session.agent, entry.session.session_id)
    others = [each.key for each in matching(found, name) if each.key != key]
    if others and not name.strip().endswith(key[1]):
        raise ambiguous(name, [key, *others])
    return next((each for each in found if each.key == key), None) or _unregistered(entry), entry


def _moved(run: Run, directory: str) -> Run:
    """Return the run in another directory, if its agent lets the one copy go there."""
    if can(run.agent, "keeps-directory") and os.path.realpath(run.directory) != directory:
        raise ClyError(
            f"{CATALOG[run.agent].title} continues this session in {run.directory} only.",
            hint=f"`cly restore {run.session_id} --new-id --into DIR` makes a copy elsewhere.",
            code="not-resumable",
        )
    return structs.replace(run, directory=directory)


def _unregistered(entry: Entry) -> Conversation:
    run = Run(process="", agent=entry.session.agent, session_id=entry.session.session_id)
    return Conversation(run, entry.session.session_id, "closed", "", "")


def _placed(library: Library, run: Run, entry: Entry) -> tuple[Run, History, "Outcome"]:
    """Return the run in the store and directory that suit here, with its history."""
    from cly.restore.transplant.putting_back import put_back

    placed = put_back(
        library,
        run.agent,
        entry.session.session_id,
        store=Path(run.store) if run.store else None,
        directory=run.directory or None,
        entry=entry,
        dry_run=True,
    )
    if entry.variant and placed.status == "refused":
        hint = f"`cly restore {entry.name} --new-id` puts that side beside it."
        message = f"{run.agent} holds another side of {entry.session.session_id}."
        raise ClyError(message, hint=hint, code="session-diverged")
    run = structs.replace(run, store=str(placed.store), directory=placed.directory or "")
    history = str(placed.path) if placed.status in ("skipped", "refused") else entry
    return run, history, placed
