"""Make sure that an agent has an archived session, before it is asked to resume it."""

from pathlib import Path

from cly.restore.agents.registry import client_for
from cly.restore.transplant.destination import own_directory, store_for
from cly.restore.transplant.payload import NotResumable, from_library
from cly.restore.transplant.registry import obstacle
from cly.restore.transplant.restoring import Outcome, RestoreOptions, plan_restore, restore_lock
from cly.store.errors import SessionNotFound
from cly.store.library import Library
from cly.store.model import Entry


def put_back(
    library: Library,
    agent: str,
    session_id: str,
    *,
    store: Path | None = None,
    directory: str | None = None,
    entry: Entry | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Restore the session if its copy is gone, or advance one that is behind the archive.

    Any other copy stays as it is, and is the one to resume, also where the status is `refused`.
    """
    entry = entry or next(iter(library.catalog.copies(agent, session_id)), None)
    if not entry:
        raise SessionNotFound(
            f"{agent}:{session_id} is not in the archive.", hint="`cly list --all` shows what is."
        )
    if cause := obstacle(entry.session):
        return _own_copy(entry, store, directory, cause)
    with restore_lock():
        plan = plan_restore(from_library(library, entry), RestoreOptions(directory, store=store))
        return plan.carry_out(dry_run=dry_run)


def _own_copy(entry: Entry, store: Path | None, directory: str | None, cause: str) -> Outcome:
    """Use the agent's own copy of a session that cly cannot put back, while there is one."""
    from cly.ingest.agents.registry import agents

    session = entry.session
    if not store and session.agent in agents():
        store = store_for(session, is_bundled=False)
    found = client_for(session.agent).histories(str(store or ""), [session.session_id])
    if not found:
        raise NotResumable(session, cause)
    return Outcome(
        agent=session.agent,
        session_id=session.session_id,
        origin_session_id=session.session_id,
        title=session.title,
        status="skipped",
        local_copy="equal",
        path=found[session.session_id],
        store=str(store),
        directory=directory or own_directory(session) or str(Path.cwd()),
    )
