"""Take conversations off the list: `forget` closes them, and `prune` drops their events."""

import os
import shutil
import time
from collections.abc import Collection, Sequence

from msgspec import Struct

from cly.restore.hooks.backups import backup_folder
from cly.restore.recovery.histories import locate
from cly.restore.recovery.states import DAY, Conversation, conversations, process_of, runs_of
from cly.restore.recovery.survey import abandoned_process_files, find
from cly.restore.recovery.titles import cache_path
from cly.restore.runs import log
from cly.restore.runs.events import Event, decode_events
from cly.restore.runs.fold import Run
from cly.restore.runs.hook import failure_path
from cly.restore.runs.log import registry_path
from cly.store.config.locations import state_home
from cly.store.errors import ClyError
from cly.store.system.processes import own_pids


class Pruned(Struct):
    sessions: int = 0
    events: int = 0
    kept: int = 0


def plan_forget(
    found: Sequence[Conversation], names: Sequence[str], *, forks: bool
) -> list[Conversation]:
    named = [find(found, name) for name in names]
    for each in named:
        if each.status == "live":
            message = f"{each.run.agent} still has {each.session_id} open."
            raise ClyError(message, hint="End it there first.", code="already-open")
    named += [each for each in found if forks and each.run.forked_from]
    return list({each.key: each for each in named if each.has_died}.values())


def forget(chosen: Sequence[Conversation]) -> None:
    for each in chosen:
        log.append("forgotten", agent=each.run.agent, session_id=each.session_id)


def prune(days: float, *, dry_run: bool) -> Pruned:
    """Drop closed and unresumable conversations that are older than this, and torn lines."""
    result = Pruned()
    now = time.time()
    cutoff = log.timestamp(max(0, now - days * DAY))

    def keep(lines: list[bytes]) -> list[bytes]:
        decoded = list(decode_events(lines))
        events = [event for event in decoded if event]
        runs = runs_of(events)
        found = conversations(events, runs, set(own_pids()), now)
        kept_runs = _runs_to_keep(runs, found, cutoff)
        processes = {process_of(run) for run in kept_runs}
        sessions = {(run.agent, run.session_id) for run in kept_runs}
        ended = {process_of(run) for run in runs} - processes

        def is_needed(event: Event) -> bool:
            if event.event in ("hosted", "released") or not event.process:
                if event.session_id:
                    return (event.agent, event.session_id) in sessions
            elif event.process in processes or event.process in ended:
                return event.process in processes
            return event.ts >= cutoff

        kept = [line for line, e in zip(lines, decoded, strict=True) if e and is_needed(e)]
        result.sessions = sum(each.key not in sessions for each in found)
        result.events, result.kept = len(lines) - len(kept), len(kept)
        return kept

    if dry_run:
        keep(log.read_lines())
    else:
        log.rewrite(keep)
    return result


def _runs_to_keep(runs: Sequence[Run], found: Sequence[Conversation], cutoff: str) -> list[Run]:
    old_deaths = [each for each in found if each.has_died and each.gone_by < cutoff]
    resumable = locate(old_deaths).keys()
    # Without its events, a forgotten session would be found again by its process file.
    wanted = resumable | {(agent, file.session_id) for agent, _, file in abandoned_process_files()}
    needed = {
        each.run.process
        for each in found
        if each.status == "live" or each.gone_by >= cutoff or each.key in wanted
    }
    needed |= {run.process for run in runs if _is_current(run, cutoff)}
    return _with_their_closing_runs(runs, found, needed)


def _is_current(run: Run, cutoff: str) -> bool:
    return (run.ended or run.started) >= cutoff or run.identity.is_alive()


def _with_their_closing_runs(
    runs: Sequence[Run], found: Sequence[Conversation], processes: Collection[str]
) -> list[Run]:
    """Add the runs that must be kept along with these.

    A process is kept whole. Its older runs must not outlast the runs that closed them.
    """
    speaker = {(each.run.agent, each.run.session_id): each.run.process for each in found}
    while True:
        kept = [run for run in runs if run.process in processes]
        wider = {speaker.get((run.agent, run.session_id), run.process) for run in kept}
        if wider.issubset(processes):
            return kept
        processes = wider.union(processes)


def purge(*, dry_run: bool) -> list[str]:
    """Erase what crash recovery has recorded, apart from the library, and return the paths."""
    others = [os.path.join(state_home(), name) for name in ("runs.late", "windows")]
    paths = [registry_path(), cache_path(), failure_path(), backup_folder(), *others]
    present = list(filter(os.path.lexists, paths))
    for path in () if dry_run else present:
        (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
    return present
