"""Tell whether the history is safe. These checks read no agent's store and use no network."""

import os
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from cly.ingest.background import service
from cly.ingest.background.jobs import jobs_of, schedules
from cly.ingest.background.settings import current_settings
from cly.ingest.background.worker import COLLECTOR, WorkerStatus
from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.pipeline.report import last_problems
from cly.ingest.pipeline.unknown_records import remembered_warnings
from cly.restore.doctor.backups import Backup, backup_findings, backups
from cly.restore.doctor.finding import Checks, Finding
from cly.restore.doctor.shares import ShareStatus, share_findings, share_statuses
from cly.store.caches.last_written import has_fallen_off
from cly.store.library import Library
from cly.store.outcomes import last_outcome
from cly.store.system.text import count
from cly.store.system.times import time_ago


class Facts(Struct):
    """This says what the checks have learned, for programs.

    A check that failed leaves its fields empty.
    """

    sessions: int = 0
    agents: dict[str, int] = {}
    last_capture: str | None = None
    collector: WorkerStatus | None = None
    remotes: list[Backup] = []
    shares: list[ShareStatus] = []
    held: list[str] = []


def safety_checks(library: Library, facts: Facts) -> Checks:
    return {
        "archive": partial(_archive, library, facts),
        "history": partial(_history, library),
        "capture": partial(_captures, library, facts),
        "left out": partial(_left_out, library),
        "collector": partial(_collector, facts),
        "service": _jobs,
        "backup": partial(_backups, library, facts),
        "share": partial(_shares, facts),
        "erasures": partial(_erasures, library, facts),
    }


def _archive(library: Library, facts: Facts) -> Iterator[Finding]:
    query = "SELECT agent, count(*), max(updated) FROM sessions WHERE listed GROUP BY agent"
    rows = library.catalog.connection.execute(f"{query} ORDER BY 2 DESC, 1").fetchall()
    facts.agents = {agent: sessions for agent, sessions, _ in rows}
    facts.sessions = sum(facts.agents.values())
    if rows:
        shares = ", ".join(f"{number:,} {agent}" for agent, number in facts.agents.items())
        message = f"{count(facts.sessions, 'session')}: {shares}."
        if newest := max(updated or "" for *_, updated in rows):
            message += f" The newest was active {time_ago(newest)}."
        yield Finding("archive", "ok", message)
    elif last_outcome("capture").succeeded:
        yield Finding("archive", "ok", "No agent has a conversation to archive yet.")
    else:
        yield Finding("archive", "warning", "Nothing is archived yet.", "cly setup")


def _history(library: Library) -> Iterator[Finding]:
    if has_fallen_off(library.objects, library.head()):
        message = "Another program moved the library's branch, so sessions may be missing."
        yield Finding("history", "problem", message, "cly verify --repair")
    if library.secret_mark.exists():
        message = "A capture has redacted a secret that earlier captures kept in the history."
        yield Finding("history", "warning", message, "cly redact --rewrite")


def _captures(library: Library, facts: Facts) -> Iterator[Finding]:
    outcome, incomplete = last_outcome("capture"), last_problems(library.catalog)
    facts.last_capture = outcome.succeeded
    for agent, problems in incomplete.items():
        more = f" ({len(problems) - 1:,} more in `cly document status`)" * (len(problems) > 1)
        message = f"The last capture of {agent} was incomplete: {problems[0]}{more}"
        yield Finding("capture", "warning", message, "Remove the cause, then run: cly capture")
    told = (str(each) for problems in incomplete.values() for each in problems)
    if outcome.failing_since and not any(each in outcome.error for each in told):
        message = f"Captures began to fail {time_ago(outcome.failing_since)}: {outcome.error}"
        yield Finding("capture", "problem", message, outcome.fix("cly capture"))
    if outcome.succeeded:
        message = f"The last complete capture was {time_ago(outcome.succeeded)}."
        yield Finding("capture", "ok", message)


def _left_out(library: Library) -> Iterator[Finding]:
    """Say what is not captured by choice, or because no command could mend it."""
    exclusions, settings = Exclusions.configured(), current_settings()
    names = [*exclusions.agents, *exclusions.directories, *exclusions.projects]
    if names := [*names, *exclusions.sessions]:
        yield Finding("left out", "ok", f"[exclude] in the config file names {_some(names)}.")
    if settings.collect and settings.agents:
        message = f"The collector captures only {', '.join(settings.agents)}."
        yield Finding("left out", "ok", message)
    remembered = map(str, remembered_warnings(library.catalog))
    if unread := list(dict.fromkeys([*last_outcome("capture").notes, *remembered])):
        more = f" `cly doctor` lists {len(unread) - 1:,} more." * (len(unread) > 1)
        yield Finding("left out", "ok", f"Not read: {unread[0]}.{more}")


def _collector(facts: Facts) -> Iterator[Finding]:
    status = facts.collector = service.part_status(COLLECTOR)
    login = service.login_status("collect")
    if not status.running:
        if login.enabled and current_settings().collect:
            message = "The collector should be running and is not, so nothing new is archived."
            yield Finding("collector", "problem", message, "cly document start")
        else:
            message = "The collector is off, so sessions are archived only when you run cly."
            fix = "cly document start" if login.enabled else "cly setup"
            yield Finding("collector", "warning", message, fix)
        return
    message = f"It runs every {status.interval:g} seconds (process {status.pid})"
    if not login.enabled:
        message += ", but will not start at the next login."
        yield Finding("collector", "warning", message, "cly document startup enable")
    elif gone := service.missing_program():
        message += f", but a login would run {gone}, which is gone."
        yield Finding("collector", "problem", message, "cly document startup enable")
    else:
        when = "at a login to the desktop" if login.service == "xdg-autostart" else "at login"
        yield Finding("collector", "ok", f"{message}, and starts {when}.")


def _jobs() -> Iterator[Finding]:
    """Report the service's other work. Captures and syncs have checks of their own."""
    settings = current_settings()
    for part in schedules(settings):
        if part != COLLECTOR and not service.part_status(part).running:
            message = f"The {part} are switched on, but the service is not running."
            yield Finding("service", "warning", message, "cly snapshot auto enable")
        for job, words in jobs_of(part, settings).items():
            outcome = last_outcome(job.name)
            if outcome.failing_since and job.name not in ("capture", "sync"):
                since = time_ago(outcome.failing_since)
                message = f"The {job.name} job began to fail {since}: {outcome.error}"
                fix = outcome.fix(job.mend or f"cly {' '.join(words)}")
                yield Finding("service", "warning", message, fix)


def _backups(library: Library, facts: Facts) -> Iterator[Finding]:
    facts.remotes = backups(library)
    is_automatic, told = current_settings().sync, [each.error for each in share_statuses()]
    yield from backup_findings(facts.remotes, told, is_automatic=is_automatic)


def _shares(facts: Facts) -> Iterator[Finding]:
    facts.shares = share_statuses()
    yield from share_findings(facts.shares, is_automatic=current_settings().sync)


def _erasures(library: Library, facts: Facts) -> Iterator[Finding]:
    if not os.path.isdir(library.held_folder):
        return
    from cly.store.erasure.held import list_held

    if held := list_held(library):
        facts.held = [each.name for each in held]
        until = min(each.until for each in held)[:10]
        message = (
            f"Another device erased or redacted {_some(facts.held)}. A copy stays until {until}."
        )
        fix = "Bring one back with `cly erase --undo ID`, or drop them with `cly erase --held`."
        yield Finding("erasures", "warning", message, fix)


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
