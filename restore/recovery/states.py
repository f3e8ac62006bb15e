"""Tell how each conversation in the registry stands, and which of them died together."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct, structs

from cly.restore.runs.events import Event
from cly.restore.runs.fold import Run, Status, fold
from cly.restore.runs.log import timestamp
from cly.store.system.process_identity import ProcessId, boot_id
from cly.store.system.times import epoch_seconds

WAVE_SECONDS = 30 * 60
RECENT_DAYS = 14
DAY = 86400

_CLAIM_SECONDS = 60
_SHUTDOWN_SECONDS = 60
_RELEASED = "released"
_DAEMON = "daemon"

Key = tuple[str, str]


class Conversation(Struct, gc=False):
    """This is one conversation, by the run that speaks for it. Times are in the stored form."""

    run: Run
    session_id: str
    status: Status
    seen: str  # its end, or else its last sign of life
    gone_by: str  # the latest that it can have died: nobody sees a kill happen
    opening: bool = False  # a window has just been opened for it

    @property
    def key(self) -> Key:
        return self.run.agent, self.session_id

    @property
    def has_died(self) -> bool:
        return self.status in ("interrupted", "killed")

    @property
    def is_hosted(self) -> bool:
        """Known only from a daemon that serves many windows."""
        return self.run.source == _DAEMON

    def is_recent(self, now: float) -> bool:
        return self.gone_by >= timestamp(now - RECENT_DAYS * DAY)


def runs_of(events: Iterable[Event]) -> list[Run]:
    """Return the registry's runs, and one for each conversation that a daemon has hosted."""
    return fold(_as_runs(events))


def process_of(run: Run) -> str:
    return run.process.partition("#")[0]


def conversations(
    events: Sequence[Event], runs: Sequence[Run], pids: Collection[int], now: float
) -> list[Conversation]:
    """Return the conversations, the newest first. Only the `pids` in use are asked about."""
    chosen: dict[Key, Conversation] = {}
    for run in runs:
        if run.session_id:
            status = _status(run, pids)
            seen = run.ended or run.started
            known = chosen.get((run.agent, run.session_id))
            if not known or (status == "live", seen) >= (known.status == "live", known.seen):
                chosen[run.agent, run.session_id] = Conversation(
                    run, run.session_id, status, seen, seen
                )
    unsettled = [
        each
        for each in chosen.values()
        if each.status != "closed" and (not each.run.ended or each.run.reason == _RELEASED)
    ]
    if unsettled:
        _settle_times(events, unsettled, now)
    _mark_opening(events, chosen, now)
    return sorted(chosen.values(), key=lambda each: each.seen, reverse=True)


def latest_wave(dead: Sequence[Conversation]) -> set[Key]:
    """Return those that can have died within half an hour of the newest death."""
    if not dead:
        return set()
    start = timestamp(seconds(max(each.seen for each in dead)) - WAVE_SECONDS)
    return {each.key for each in dead if each.gone_by >= start}


def seconds(stored: str) -> float:
    try:
        return epoch_seconds(stored)
    except (ValueError, OverflowError, OSError):
        return 0


def _as_runs(events: Iterable[Event]) -> Iterator[Event]:
    for event in events:
        if event.event not in ("hosted", _RELEASED):
            yield event
            continue
        process = f"{event.process}#{event.session_id}"
        if event.event == _RELEASED:
            fields = {"outcome": "interrupted", "reason": _RELEASED}
            yield structs.replace(event, event="end", process=process, **fields)
        else:
            start = structs.replace(event, event="start", process=process, flags_known=False)
            # The first opens the run; the second reopens one that the daemon had released.
            yield structs.replace(start, source=_DAEMON)
            yield structs.replace(start, source="hook")


def _status(run: Run, pids: Collection[int]) -> Status:
    if run.outcome:
        return run.status
    return "live" if _is_alive(process_of(run), pids) else "killed"


def _is_alive(process: str, pids: Collection[int] | None = None) -> bool:
    identity = ProcessId.parse(process)
    return bool(identity and (pids is None or identity.pid in pids) and identity.is_alive())


def _settle_times(events: Sequence[Event], unsettled: Sequence[Conversation], now: float) -> None:
    """Work out when each killed conversation can have died.

    A kill lies between the last sign of life and the end of its boot, or its discovery.
    """
    noticed = {event.process: event.ts for event in reversed(events) if event.event == "gone"}
    signs = {event.process: event.ts for event in events if event.event != "gone"}
    for each in unsettled:
        if not each.run.ended and each.run.transcript:
            with suppress(OSError, ValueError):
                written = timestamp(min(now, os.stat(each.run.transcript).st_mtime))
                each.seen = max(each.seen, written)
        process = process_of(each.run)
        signs[process] = max(each.seen, signs.get(process, ""))
    last_sign: dict[str, str] = {}
    for process, moment in signs.items():
        if moment > last_sign.get(boot := _boot(process), ""):
            last_sign[boot] = moment
    present = timestamp(now)
    for each in unsettled:
        process = process_of(each.run)
        boot_end = present if _boot(process) == boot_id() else last_sign.get(_boot(process), "")
        if not each.run.ended:
            each.gone_by = max(each.seen, min(boot_end, noticed.get(process, boot_end)))
        elif _outlived(each, last_sign.get(_boot(process), "")):
            each.status = "closed"


def _outlived(released: Conversation, last_sign: str) -> bool:
    """Return whether the daemon ran on after it released the conversation.

    A daemon lets go of a conversation when its window has closed, and also as it shuts down.
    """
    was_followed = seconds(last_sign) - seconds(released.seen) > _SHUTDOWN_SECONDS
    return was_followed or _is_alive(process_of(released.run))


def _boot(process: str) -> str:
    return process.split(":", 2)[-1]


def _mark_opening(events: Sequence[Event], chosen: dict[Key, Conversation], now: float) -> None:
    """Mark the conversations whose window is opening.

    `restoring` is written once a window is open, and says when it was asked for.
    """
    asked: dict[tuple[str, str | None], str] = {}
    failed: dict[tuple[str, str | None], str] = {}
    for event in events:
        if event.event == "restoring":
            asked[event.agent, event.session_id] = event.started or event.ts
        elif event.event == "launch-failed":
            failed[event.agent, event.session_id] = event.ts
    for (agent, session_id), moment in asked.items():
        each = chosen.get((agent, session_id or ""))
        if each and each.status != "live" and abs(now - seconds(moment)) < _CLAIM_SECONDS:
            each.opening = moment > max(each.run.started, failed.get(each.key, ""))
