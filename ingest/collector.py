"""The collector: the worker that captures at an interval, and its entry at login."""

from collections.abc import Sequence

from cly.ingest.background.worker import Schedule, Worker, WorkerStatus

NAME = "collector"


def collector() -> Worker:
    return Worker(NAME)


def collector_status() -> WorkerStatus:
    return collector().status()


def agent_options(agents: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for agent in sorted(set(agents)) for word in ("--agent", agent))


def schedule(interval: float, agents: Sequence[str], *, sync: bool) -> Schedule:
    capture = ("document", "capture", *agent_options(agents))
    return Schedule(interval, (capture, ("sync",)) if sync else (capture,))
