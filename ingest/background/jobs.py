"""The service's jobs. Each is a cly command that runs in a child, so the service stays small."""

from collections.abc import Callable
from typing import NamedTuple

from cly.ingest.background.settings import ServiceSettings
from cly.ingest.background.worker import CHECKPOINTS, COLLECTOR, Schedule


class Job(NamedTuple):
    name: str
    # The arguments of cly, or None while the job is off. The idle service calls this, so it must
    # import nothing heavy. A command that a profile could shadow begins with "--".
    command: Callable[[ServiceSettings], tuple[str, ...] | None]
    every: float = 0  # the least seconds between two runs; with 0 it runs in every round
    part: str = COLLECTOR


def _capture(settings: ServiceSettings) -> tuple[str, ...]:
    return ("document", "capture", *(w for agent in settings.agents for w in ("--agent", agent)))


# A round runs its part's jobs in this order. One that fails stops no other.
JOBS = (
    Job("capture", _capture),
    Job("publish", lambda settings: ("document", "publish") if settings.publish else None),
    Job("sync", lambda settings: ("sync", "--no-refresh") if settings.sync else None),
    Job("checkpoint", lambda settings: ("_checkpoint",), part=CHECKPOINTS),
)


def jobs_of(part: str, settings: ServiceSettings) -> dict[Job, tuple[str, ...]]:
    """Return the part's jobs that are on, each with its arguments."""
    return {job: words for job in JOBS if job.part == part and (words := job.command(settings))}


def schedules(settings: ServiceSettings) -> dict[str, Schedule]:
    """Return the schedule of each part that is on. Parts never wait for each other."""
    intervals = {
        COLLECTOR: settings.collect and settings.interval,
        CHECKPOINTS: settings.checkpoint and settings.checkpoint_interval,
    }
    return {
        part: Schedule(interval, tuple(jobs_of(part, settings).values()))
        for part, interval in intervals.items()
        if interval
    }
