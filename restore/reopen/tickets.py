"""A new window runs `cly _open TICKET`, and the ticket says what to start in it.

So no directory or flag ever passes through a terminal's shell or scripting language.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from cly.restore.agents.registry import client_for
from cly.restore.launch.launcher import Warn, run_agent
from cly.restore.reopen.opener import start_of
from cly.restore.reopen.plan import Reopening
from cly.restore.runs import log
from cly.store.config.locations import config_path, library_home, state_home
from cly.store.errors import ClyError, FormatTooNew
from cly.store.system.files import write_atomic
from cly.store.system.own_command import own_command

if TYPE_CHECKING:
    from cly.restore.terminals.terminal import Terminal

_VERSION = 1
# A window need not inherit anything. These steer cly; colour and TERM stay the terminal's own.
_CARRIED = ("PATH", "CLY_TRACK", "CLY_NATIVE_DISCOVERY", "CLY_HOOK_CAPTURE")
_PLACES = {"CLY_CONFIG": config_path, "CLY_LIBRARY_HOME": library_home}
_PICKER = "picker"
_OPENING_SECONDS = 60
_KEPT_SECONDS = 86400
_EARLY_SECONDS = 15
_RELEASE_SECONDS = 100


class AlreadyOpen(ClyError):
    code = "already-open"


def open_window(terminal: "Terminal", reopening: Reopening, title: str = "") -> None:
    """Ask the terminal for a window in which the conversation starts, tracked."""
    env = {name: os.environ.get(name, "") for name in _CARRIED}
    env |= {name: place() for name, place in _PLACES.items()}
    title = title or os.path.basename(reopening.directory) or reopening.agent
    _issue(terminal, title, os.urandom(8).hex(), {"env": env, "reopening": reopening._asdict()})


def open_picker_window(terminal: "Terminal", env: dict[str, str]) -> bool:
    """Ask the terminal for a window with the picker, unless one is opening. Return whether."""
    if dict(_tickets()).get(_PICKER, 0) > time.time() - _OPENING_SECONDS:
        return False
    _issue(terminal, "cly recover", _PICKER, {"env": env, "terminal": terminal.name})
    return True


def _issue(terminal: "Terminal", title: str, name: str, ticket: dict[str, object]) -> None:
    from cly.restore.terminals.terminal import Window

    _sweep()
    write_atomic(_path(name), json.dumps({"version": _VERSION, **ticket}).encode(), durable=False)
    try:
        terminal.open(Window(title=title, command=own_command("_open", state_home(), name)))
    except ClyError:
        with suppress(OSError):
            os.unlink(_path(name))
        raise


def opening_since(moment: float) -> set[tuple[str, str | None]]:
    """Return the (agent, session id) of the windows that were asked for since then."""
    found = set()
    for name, written in _tickets():
        with suppress(ClyError):
            if written >= moment:
                reopening = _read(name)[0]
                found.add((reopening.agent, reopening.session_id))
    return found


@contextmanager
def reopening_lock() -> Iterator[None]:
    """Hold the lock from seeing what is open until the windows are asked for."""
    from cly.store.system.locks import locked

    busy = ClyError("Another cly is reopening conversations.", code="restore-busy")
    with locked(os.path.join(state_home(), "reopen.lock"), wait=120, busy=busy):
        yield


def use_ticket(state: str, name: str, warn: Warn) -> tuple[int, bool]:
    """Start what the ticket says. Return the exit status, and whether the start failed."""
    if state_home() != state:
        os.environ["CLY_STATE_HOME"] = state
    if name == _PICKER:
        return _run_picker(), False
    reopening, env = _read(name)
    _adopt_environment(env)
    _await_release(reopening, warn)
    began = time.monotonic()
    try:
        status = run_agent(start_of(reopening, warn), warn, lambda: _admit(name, reopening))
    except AlreadyOpen:
        raise
    except (ClyError, OSError) as error:
        _note_failure(reopening, str(error))
        raise
    failed = 0 < status < 128 and time.monotonic() - began < _EARLY_SECONDS
    if failed:
        _note_failure(reopening, f"exit {status}")
    return status, failed


def _run_picker() -> int:
    """Run the picker. Only now has it been offered: a window that never opens does not count."""
    import signal
    import subprocess

    with _reading(_PICKER) as ticket:
        command = own_command("recover", "--terminal", ticket["terminal"], "--hold")
        _adopt_environment(ticket["env"])
        os.unlink(_path(_PICKER))
    log.append("offered")
    with subprocess.Popen(command) as picker:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the picker's to answer.
        return picker.wait()


def _await_release(reopening: Reopening, warn: Warn) -> None:
    """Wait until no other process holds the conversation.

    A daemon keeps a conversation for a while after its window, with the old permissions.
    """
    client, session_id = client_for(reopening.agent), reopening.session_id
    if session_id and client.is_locked(reopening.store, session_id):
        warn(f"Another {client.agent} process still holds this conversation. Waiting for it.")
        deadline = time.monotonic() + _RELEASE_SECONDS
        while client.is_locked(reopening.store, session_id) and time.monotonic() < deadline:
            time.sleep(0.5)


def _admit(name: str, reopening: Reopening) -> None:
    """Refuse a second copy one last time, in the process that is about to become the agent."""
    from cly.restore.runs.fold import read_runs

    log.hold_until_exec("windows.lock")
    try:
        os.unlink(_path(name))
    except FileNotFoundError:
        raise AlreadyOpen("Another window has taken this one's place.") from None
    wanted = (reopening.agent, reopening.session_id)
    runs = read_runs() if reopening.session_id else []
    if any((run.agent, run.session_id) == wanted and run.status == "live" for run in runs):
        raise AlreadyOpen(f"{reopening.agent} already has {reopening.session_id} open.")


def _adopt_environment(env: dict[str, str]) -> None:
    folders = [*env.pop("PATH", "").split(os.pathsep), *os.get_exec_path()]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    for name, value in env.items():
        if not value:
            os.environ.pop(name, None)
        elif name not in _PLACES or _PLACES[name]() != value:
            os.environ[name] = value


def _note_failure(reopening: Reopening, reason: str) -> None:
    with suppress(OSError):
        session_id = reopening.session_id or reopening.forked_from
        log.append("launch-failed", agent=reopening.agent, session_id=session_id, reason=reason)


def _read(name: str) -> tuple[Reopening, dict[str, str]]:
    with _reading(name) as ticket:
        return Reopening(**ticket["reopening"]), ticket["env"]


@contextmanager
def _reading(name: str) -> Iterator[dict[str, Any]]:
    """Yield a ticket's fields. One that the block finds wanting counts as missing."""
    try:
        with open(_path(name), "rb") as file:
            ticket = json.load(file)
        if ticket["version"] > _VERSION:
            raise FormatTooNew(_path(name), ticket["version"])
        yield ticket
    except (OSError, ValueError, KeyError, TypeError):
        hint = "Reopen it with `cly snapshot restore` or `cly recover`."
        message = "This window's ticket was used before, or is gone."
        raise ClyError(message, hint=hint, code="ticket-missing") from None


def _path(name: str) -> str:
    return os.path.join(state_home(), "windows", os.path.basename(name))


def _tickets() -> Iterator[tuple[str, float]]:
    with suppress(FileNotFoundError), os.scandir(_path("")) as listing:
        for entry in listing:
            with suppress(FileNotFoundError):
                yield entry.name, entry.stat().st_mtime


def _sweep() -> None:
    for name, written in list(_tickets()):
        if written < time.time() - _KEPT_SECONDS:
            with suppress(OSError):
                os.unlink(_path(name))
