"""Carry out `cly document status`."""

from collections.abc import Iterator

from cly.cli.output import Reply
from cly.cli.text import Line, labelled, local_time, short_path, table
from cly.ingest.background.collector import collector_status
from cly.ingest.background.worker import WorkerStatus
from cly.ingest.pipeline.coverage import AgentStatus, agent_statuses
from cly.publish.pending import PendingCounts, pending_counts, uses_notes
from cly.store.library import Library


def status() -> Reply:
    """Show what is archived for each agent, its errors, what is pending, and the collector.

    \b
    cly document status
    """
    with Library.open() as library:
        agents, pending, head = agent_statuses(library), pending_counts(library), library.head()
        shown = pending if uses_notes(library) else None
    collector = collector_status()
    payload = {
        "library": library.root,
        "commit": head,
        "sessions": sum(agent.sessions for agent in agents),
        "agents": agents,
        "pending": pending,
        "collector": collector,
    }
    return Reply(payload, _text(str(library.root), agents, shown, collector))


def _text(
    root: str, agents: list[AgentStatus], pending: PendingCounts | None, collector: WorkerStatus
) -> Iterator[Line]:
    yield f"Library: {short_path(root)}"
    if agents:
        header = ["agent", "sessions", "messages", "no prose", "redacted", "bad lines", "unknown"]
        yield from table([*header, "last active"], map(_row, agents))
    else:
        yield "Nothing is archived yet. Run `cly document`."
    for agent in agents:
        yield from (labelled(f"{agent.agent} error", "red", p) for p in agent.errors)
    if pending:
        yield f"Pending: {pending}"
    if collector.running:
        last = local_time(collector.last_round)
        yield f"Collector: running (pid {collector.pid}), last round {last}"
    else:
        yield "Collector: not running"
    if collector.last_error:
        yield labelled("Collector error", "red", collector.last_error)


def _row(agent: AgentStatus) -> list[str]:
    counts = [agent.sessions, agent.messages, agent.without_prose, agent.redactions]
    counts += [agent.unreadable_lines, agent.unknown_records]
    return [agent.agent, *(f"{number:,}" for number in counts), local_time(agent.updated)]
