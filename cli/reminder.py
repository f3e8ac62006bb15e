"""Tell a person at a terminal when captures or backups have failed for a day."""

import time

from cly.ingest.background.worker import COLLECTOR, Worker
from cly.store.outcomes import Outcome, all_outcomes, last_outcome
from cly.store.system.times import epoch_seconds, time_ago

_DAY = 86400


def reminder() -> str | None:
    """Return the line, if one is due. In the usual case this reads a few small files."""
    if since := _failing_for_a_day(last_outcome("capture")):
        return f"captures began to fail {time_ago(since)}; see `cly status`."
    if since := _backup_failure():
        return f"backups began to fail {time_ago(since)}; see `cly status`."
    collector = Worker("service").status(COLLECTOR)
    if not collector.running and (last := collector.last_round) and _is_a_day_ago(last):
        from cly.ingest.background.settings import current_settings

        if current_settings().collect:
            return f"the collector last ran {time_ago(last)}; see `cly status`."
    return None


def _backup_failure() -> str | None:
    """Return since when a backup fails, if that is a day and the remote is still in use."""
    failing = {k: t for k, each in all_outcomes().items() if (t := _failing_for_a_day(each))}
    if not failing:
        return None
    from cly.store.remotes.settings import configured_remotes

    names = [each.outcome_name for each in configured_remotes().values() if not each.bundles_only]
    return min((failing[n] for n in [*names, "sync"] if names and n in failing), default=None)


def _failing_for_a_day(outcome: Outcome) -> str | None:
    since = outcome.failing_since
    return since if since and _is_a_day_ago(since) else None


def _is_a_day_ago(moment: str) -> bool:
    return time.time() - epoch_seconds(moment) >= _DAY
