"""The collector: the worker that captures at an interval."""

from collections.abc import Sequence

from msgspec import Struct

from cly.ingest.agents.catalog import canonical_agent
from cly.ingest.agents.registry import reader_for
from cly.ingest.background.worker import Schedule, Worker, WorkerStatus
from cly.ingest.pipeline.exclusions import Exclusions

NAME = "collector"
DEFAULT_INTERVAL = 900


class Plan(Struct, frozen=True):
    interval: float
    agents: tuple[str, ...]
    sync: bool

    def schedule(self) -> Schedule:
        capture = ("document", "capture", *self._agent_options())
        return Schedule(
            self.interval, (capture, ("sync", "--no-refresh")) if self.sync else (capture,)
        )

    def start_arguments(self) -> tuple[str, ...]:
        interval = ("--interval", f"{self.schedule().interval:.10g}")
        sync = ("--sync",) if self.sync else ()
        return ("document", "start", *interval, *self._agent_options(), *sync)

    def _agent_options(self) -> list[str]:
        return [word for agent in self.agents for word in ("--agent", agent)]


def plan(interval: float, agents: Sequence[str], *, sync: bool) -> Plan:
    """Refuse now what would otherwise fail in every round, where nobody is looking."""
    from cly.ingest.redaction import Redactor

    Exclusions.configured()
    Redactor.configured()
    names = tuple(sorted({canonical_agent(agent) for agent in agents}))
    for name in names:
        reader_for(name)
    return Plan(interval, names, sync)


def worker() -> Worker:
    return Worker(NAME)


def collector_status() -> WorkerStatus:
    return worker().status()
