"""Take the user's word for which conversation a run holds, or that a process is a run."""

import os
import time
from collections.abc import Sequence

import msgspec

from cly.restore.agents.client import Client, is_session_id
from cly.restore.agents.flags import PORTABLE, Option, Role, recorded
from cly.restore.agents.profiles import Profile, find_profile, require_profile
from cly.restore.agents.registry import recognise
from cly.restore.runs import log
from cly.restore.runs.client_process import find_client
from cly.restore.runs.fold import Run
from cly.restore.runs.inventory import find_histories, live_runs, record_start
from cly.store.config.locations import absolute
from cly.store.errors import ClyError, UsageError
from cly.store.system import processes
from cly.store.system.process_identity import identify


def bind(run_id: str, session_id: str) -> Run:
    """Attach a conversation to a running client. A unique prefix of the run id will do."""
    matches = [run for run in live_runs() if run_id and run.run_id.startswith(run_id.lower())]
    if len(matches) != 1:
        message = f"{len(matches) or 'No'} running agents have the run id {run_id!r}."
        raise ClyError(message, hint="See `cly snapshot status`.", code="run-not-found")
    run = msgspec.structs.replace(matches[0], session_id=session_id)
    _require_history(run)
    if run.source == "discovery":
        record_start(run)
    log.append("bind", process=run.process, session_id=session_id, source="user")
    return run


def adopt(
    pid: int,
    session_id: str,
    *,
    profile: str = "",
    kind: str = "",
    directory: str = "",
    bypass: bool = False,
    resume_arguments: Sequence[str] = (),
) -> Run:
    """Track a process that cly did not launch. That it holds the conversation is not checked."""
    if pid <= 0 or not identify(pid) or not processes.is_own(pid):
        hint = "Give the PID of an agent that you are running."
        raise ClyError(f"You have no process {pid}.", hint=hint, code="process-not-found")
    chosen = _profile(pid, profile, kind)
    client = chosen.client
    running = find_client(client, pid)
    if running and client.is_headless(running.line, {}):
        hint = "Give the PID of the client in the window."
        raise UsageError(f"Process {pid} is a job or a shared server.", hint=hint)
    stated = _stated_options(client, resume_arguments, bypass)
    seen = running.line.options if running and not resume_arguments else []
    flags, dropped = recorded([option for option in seen if option not in stated] + stated)
    pid = running.pid if running else pid
    process = identify(pid)
    directory = absolute(directory or processes.directory_of(pid))
    if not process or not os.path.isdir(directory):
        message = f"The directory {directory} does not exist."
        raise ClyError(message, hint="Name it with --directory.", code="directory-missing")
    run = Run(
        process=str(process),
        agent=client.agent,
        session_id=session_id,
        source="adopt",
        profile=chosen.name,
        directory=directory,
        store=chosen.store_path(),
        flags=tuple(flags),
        dropped=tuple(dropped),
        flags_known=bool(stated or running),
        resumed=True,
        # What the user states now outranks all that the history recorded before now.
        started=log.timestamp(time.time() if stated else processes.started_at(process)),
    )
    _require_history(run)
    record_start(run)
    return run


def _profile(pid: int, name: str, kind: str) -> Profile:
    found = recognise(processes.arguments_of(pid))
    name = name or kind or (found[0].agent if found else "")
    if not name:
        raise UsageError(f"Process {pid} is no agent that cly knows.", hint="Pass --profile.")
    profile = require_profile(name)
    if kind and getattr(find_profile(kind), "kind", kind) != profile.kind:
        raise UsageError(f"Profile {name} starts {profile.kind}, not {kind}.")
    return profile


def _stated_options(client: Client, arguments: Sequence[str], bypass: bool) -> list[Option]:
    line = client.parse(arguments)
    refused = [option.name for option in line.options if option.role not in PORTABLE]
    if refused or line.words or line.literal:
        what = refused[0] if refused else "a word that belongs to no flag"
        hint = "Pass each word on its own, as in --resume-arg=--model --resume-arg=NAME."
        raise UsageError(f"--resume-arg: a snapshot cannot hold {what}.", hint=hint)
    if not bypass:
        return line.options
    if not (flag := client.flags.first(Role.BYPASS)):
        raise UsageError(f"--bypass: cly knows no such flag of {client.agent}.")
    return [*line.options, *([] if line.find(flag) else [Option(flag, Role.BYPASS)])]


def _require_history(run: Run) -> None:
    if not (is_session_id(run.session_id or "") and find_histories([run])):
        raise ClyError(
            f"{run.store or run.agent} has no conversation {run.session_id!r}.",
            hint="Check the id. A new window has none until its first message is sent.",
            code="history-missing",
        )
