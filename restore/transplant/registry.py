"""Tell which agents' stores cly can write a session into."""

from functools import cache
from importlib import import_module

from cly.ingest.agents.catalog import CATALOG, agents_that_can
from cly.restore.agents.client import is_session_id
from cly.restore.transplant.payload import NotResumable
from cly.restore.transplant.transplant import Transplant
from cly.store.model import Session

AGENTS = agents_that_can("restore")


@cache
def transplant_for(agent: str) -> Transplant | None:
    if agent not in AGENTS:
        return None
    folder = CATALOG[agent].folder
    transplant: Transplant = import_module(f"cly.restore.agents.{folder}.transplant").TRANSPLANT
    return transplant


def obstacle(session: Session) -> str:
    """Return why the session cannot be resumed from its archived copy, or "" if it can."""
    transplant = transplant_for(session.agent)
    if not transplant:
        return f"cly can do that only for {', '.join(AGENTS)}"
    if not session.native:
        return "only its prose is archived, as after an import or with --prose-only"
    if session.subagent_of:
        return "it is a subagent's history, and its parent is gone"
    if not any(transplant.is_transcript(file.name) and file.size for file in session.native):
        return "its records are in a format that the agent no longer resumes"
    if not is_session_id(session.session_id) or session.session_id.endswith("."):
        return "its id is not one that the agent accepts"
    return ""


def require_transplant(session: Session) -> Transplant:
    transplant = transplant_for(session.agent)
    if (cause := obstacle(session)) or not transplant:
        raise NotResumable(session, cause)
    return transplant
