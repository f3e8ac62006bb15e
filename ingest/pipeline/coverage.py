"""Tell how much of each agent's history is archived, and what stands in the way."""

from collections import Counter
from pathlib import PurePath

from msgspec import Struct

from cly.ingest.agents.registry import reader_for
from cly.ingest.pipeline.report import last_problems
from cly.ingest.pipeline.survey import survey
from cly.ingest.scan import Problem
from cly.store.filters import Filter
from cly.store.library import Library


class AgentStatus(Struct):
    agent: str
    sessions: int = 0
    messages: int = 0
    without_prose: int = 0
    redactions: int = 0
    unreadable_lines: int = 0
    unknown_records: int = 0
    updated: str | None = None
    errors: list[Problem] = []


class StoreStatus(Struct, frozen=True):
    agent: str
    path: str
    exists: bool
    format: str
    variable: str | None
    sessions: int
    archived: int
    bytes: int
    unsupported: list[Problem]
    errors: list[Problem]


def agent_statuses(library: Library) -> list[AgentStatus]:
    """Return each agent's status from the library alone, without looking at any store."""
    problems = last_problems(library.catalog)
    statuses = {agent: AgentStatus(agent, errors=errors) for agent, errors in problems.items()}
    for entry in library.sessions(Filter(unlisted=True)):
        session = entry.session
        status = statuses.setdefault(session.agent, AgentStatus(session.agent))
        if session.is_listed:
            status.sessions += 1
            status.messages += session.message_count
        elif not session.subagent_of:
            status.without_prose += 1
        status.redactions += sum(session.redactions.values())
        status.unreadable_lines += session.unreadable_lines
        status.unknown_records += sum(session.unknown_records.values())
        status.updated = max(status.updated or "", session.updated or "") or None
    return [statuses[agent] for agent in sorted(statuses)]


def store_statuses(library: Library, agents: tuple[str, ...] = ()) -> list[StoreStatus]:
    """Return the status of each store that a capture would look at.

    This reads no transcript and writes nothing.
    """
    catalog = library.catalog
    found = survey(catalog, agents)
    roots_of = Counter(root.agent for root in found.roots)
    statuses = []
    for root in found.roots:
        reader, scan = reader_for(root.agent), found.scans[root.agent]
        within = root.path if roots_of[root.agent] > 1 else None
        ids = {source.session_id for source in root.sources}
        statuses.append(
            StoreStatus(
                root.agent,
                root.path,
                root.exists,
                reader.formats,
                reader.variable or None,
                sessions=len(ids),
                archived=sum(bool(catalog.copies(root.agent, each)) for each in ids),
                bytes=sum(source.size for source in root.sources),
                unsupported=_at(within, scan.unsupported),
                errors=_at(within, scan.problems),
            )
        )
    return statuses


def _at(store: str | None, problems: list[Problem]) -> list[Problem]:
    return [p for p in problems if store is None or PurePath(p.path).is_relative_to(store)]
