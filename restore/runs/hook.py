"""Handle an agent's SessionStart or SessionEnd, as `cly hook`."""

import json
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from cly.restore.agents.client import Client, is_session_id
from cly.restore.agents.flags import recorded
from cly.restore.agents.registry import AGENTS, client_for, recognise
from cly.restore.brief.consent import is_briefed
from cly.restore.runs import log
from cly.restore.runs.caller import calling_process
from cly.restore.runs.client_process import ClientProcess, find_client
from cly.store.system.files import write_atomic
from cly.store.system.process_identity import ProcessId, identify
from cly.store.system.processes import (
    arguments_of,
    directory_of,
    has_lost_terminal,
    has_terminal,
    parent_of,
)

RUN_VARIABLE = "CLY_RUN"  # The launcher's word on which process is the run.

_INPUT_LIMIT = 8 << 20
_INPUT_SECONDS = 1.0
_FIELDS = ("hook_event_name", "session_id", "cwd", "transcript_path", "source", "reason")


def run_hook(agent: str | None) -> None:
    """Handle one hook call, and never raise: the agent must carry on whatever goes wrong."""
    try:
        _handle(agent, _payload())
    except Exception as error:
        with suppress(Exception):
            _note_failure(error)


def _handle(agent: str | None, payload: Mapping[str, str]) -> None:
    event = payload["hook_event_name"]
    if event not in ("SessionStart", "SessionEnd") or not is_session_id(payload["session_id"]):
        return
    caller = calling_process()
    if agent is None:
        found = recognise(arguments_of(caller))
        agent = found[0].agent if found else AGENTS[0]
    client = client_for(agent)
    try:
        _record(client, caller, payload)
    finally:
        if event == "SessionEnd":
            from cly.restore.runs.last_capture import capture_detached

            capture_detached(client.agent, client.store(os.environ), payload["transcript_path"])
        # A resumed conversation still holds the brief that it began with.
        elif payload["source"] != "resume" and is_briefed(client.agent):
            from cly.restore.brief.delivery import give_brief

            give_brief(payload["cwd"] or os.getcwd(), payload["session_id"])


def _record(client: Client, caller: int, payload: Mapping[str, str]) -> None:
    told = os.environ.get(client.pid_variable, "")
    pid = int(told) if told.isdecimal() else caller
    running = find_client(client, pid)
    if running and client.is_shared(running.line):
        _record_hosted(client, running.pid, payload)
        return
    launched = _launched_as(running.pid if running else pid)
    process = launched or (identify(running.pid if running else pid) if running or told else None)
    if not process:
        return
    line = running.line if running else client.parse([])
    # Without a variable that says so, piped input is what marks a one-shot run.
    is_piped = not (told or launched or has_terminal(process.pid))
    if is_piped or client.is_headless(line, os.environ):
        if launched:
            log.append("end", process=str(process), outcome="headless")
    elif payload["hook_event_name"] == "SessionStart":
        _record_start(client, process, running, payload)
    else:
        reason = payload["reason"][:100]
        outcome = client.end_reasons.get(reason, "unknown")
        if outcome == "closed" and has_lost_terminal(process.pid):
            outcome, reason = "interrupted", "SIGHUP"  # Some agents call any end an exit.
        fields = {"process": str(process), "session_id": payload["session_id"]}
        log.append("end", **fields, source="hook", outcome=outcome, reason=reason)


def _record_start(
    client: Client, process: ProcessId, running: ClientProcess | None, payload: Mapping[str, str]
) -> None:
    flags, dropped = recorded(running.line.options if running else [])
    log.append(
        "start",
        process=str(process),
        agent=client.agent,
        session_id=payload["session_id"],
        source="hook",
        trigger=payload["source"][:100],
        directory=payload["cwd"] or directory_of(process.pid),
        store=client.store(os.environ),
        transcript=payload["transcript_path"],
        executable=running and running.executable,
        wrapper=running and running.wrapper,
        flags=flags,
        dropped=dropped,
        flags_known=None if running else False,
    )


def _record_hosted(client: Client, daemon: int, payload: Mapping[str, str]) -> None:
    """Record a conversation without a run, since a daemon serves every window."""
    log.append(
        "hosted" if payload["hook_event_name"] == "SessionStart" else "released",
        process=str(identify(daemon) or ""),
        agent=client.agent,
        session_id=payload["session_id"],
        directory=payload["cwd"],
        store=client.store(os.environ),
        transcript=payload["transcript_path"],
    )


def _launched_as(pid: int) -> ProcessId | None:
    """Return the launcher's run, unless this client was started by that run's agent."""
    launched = ProcessId.parse(os.environ.get(RUN_VARIABLE, ""))
    for _ in range(5):
        if not launched or launched.pid == pid:
            return launched if launched and launched.is_alive() else None
        pid = parent_of(pid)
        if not pid or recognise(arguments_of(pid)):
            break
    return None


def _payload() -> dict[str, str]:
    try:
        fields = json.loads(_read_input())
        texts = {name: fields.get(name) for name in _FIELDS}
    except (ValueError, AttributeError, RecursionError):
        texts = dict.fromkeys(_FIELDS)
    return {name: text[:4096] if isinstance(text, str) else "" for name, text in texts.items()}


def _read_input() -> bytes:
    """Standard input, without waiting long for a writer that never closes it."""
    if sys.platform == "win32":
        return sys.stdin.buffer.read(_INPUT_LIMIT)
    import select

    data = bytearray()
    deadline = time.monotonic() + _INPUT_SECONDS
    while select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
        block = os.read(0, 1 << 20)
        if len(data) < _INPUT_LIMIT:  # The rest is read too, so that the writer sees no error.
            data += block
        if not block or time.monotonic() > deadline + _INPUT_SECONDS:
            break
    return bytes(data)


def _note_failure(error: Exception) -> None:
    """Keep the latest failure for `cly doctor`."""
    text = f"{log.timestamp(time.time())} {type(error).__name__}: {error}\n"
    write_atomic(failure_path(), text.encode(errors="replace"), durable=False)


def failure_path() -> str:
    return os.path.join(os.path.dirname(log.registry_path()), "hook-failure.log")
