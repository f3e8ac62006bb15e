"""Find the command that takes an archived conversation up again on this machine."""

from cly.ingest.agents.catalog import DEFAULT_AGENT, can
from cly.restore.reopen.plan import resume_arguments
from cly.restore.transplant.payload import NotResumable
from cly.restore.transplant.putting_back import put_back
from cly.restore.transplant.registry import obstacle
from cly.store.errors import ClyError
from cly.store.library import Library
from cly.store.model import Entry


def continuing_command(library: Library, entry: Entry) -> list[str]:
    """Return the words of `cly resume`, or of `cly handoff` where its agent cannot resume it."""
    session = entry.session
    try:
        resume_arguments(session.agent, session.session_id)
        if (cause := obstacle(session)) and session.owner:
            raise NotResumable(session, cause)
        if cause:  # The agent may still have its own copy.
            put_back(library, session.agent, session.session_id, entry=entry, dry_run=True)
    except ClyError:
        agent = session.agent if can(session.agent, "launch") else DEFAULT_AGENT
        return ["cly", "handoff", entry.name, "--to", agent]
    return ["cly", "resume", entry.name]
