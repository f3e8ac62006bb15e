"""List the service's jobs.

Each is a cly command that runs in a child, so the service stays small.
"""

from collections.abc import Callable
from typing import NamedTuple

from cly.ingest.background.settings import ServiceSettings
from cly.ingest.background.worker import CHECKPOINTS, COLLECTOR, Schedule
from cly.store.config.file import read_config
from cly.store.errors import ConfigInvalid


class Job(NamedTuple):
    name: str
    # The arguments of cly, or None while the job is off. The idle service calls this, so it must
    # import nothing heavy. A command that a profile could shadow begins with "--".
    command: Callable[[ServiceSettings], tuple[str, ...] | None]
    every: float = 0  # the least seconds between two runs; with 0 it runs in every round
    part: str = COLLECTOR
    mend: str = ""  # what a user runs after it failed, where that is not its own command


def _capture(settings: ServiceSettings) -> tuple[str, ...]:
    return ("document", "capture", *(w for agent in settings.agents for w in ("--agent", agent)))


def _embed(_: ServiceSettings) -> tuple[str, ...] | None:
    try:
        search = read_config().get("search")
    except ConfigInvalid:  # The capture reports it, and the service goes on.
        return None
    has_model = isinstance(search, dict) and search.get("model")
    return ("--", "embed", "--seconds", "60", "--no-refresh") if has_model else None


# A round runs its part's jobs in this order. One that fails stops no other.
JOBS = (
    Job("capture", _capture),
    Job("publish", lambda settings: ("document", "publish") if settings.publish else None),
    Job("sync", lambda settings: ("sync", "--no-refresh") if settings.sync else None),
    Job("embed", _embed),
    Job(
        "checkpoint",
        lambda settings: ("_checkpoint",),
        part=CHECKPOINTS,
        mend="cly snapshot status",
    ),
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
