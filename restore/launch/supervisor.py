"""Become the agent, or stay as its parent to learn its conversation and how it ends.

The agent keeps the terminal and the process group, so keys and job control reach it directly.
"""

import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import NoReturn

from cly.restore.agents.client import Client
from cly.restore.launch.signal_origin import SignalOrigin
from cly.restore.runs import log
from cly.store.errors import ClyError
from cly.store.system.process_identity import ProcessId, identify, this_process

_LOOK_SECONDS = 1.0
_PASSED_ON = ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "TSTP", "CONT", "WINCH")
_FROM_KEYS = ("SIGINT", "SIGQUIT", "SIGTSTP", "SIGWINCH")
_SET_PARENT_DEATH_SIGNAL = 1


def become(argv: Sequence[str], env: Mapping[str, str]) -> NoReturn:
    for name in ("SIGPIPE", "SIGXFSZ"):  # Python ignores these, and the agent would inherit that.
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    try:
        os.execvpe(argv[0], list(argv), env)
    except OSError as error:
        hint = "Check that the file is a program for this machine."
        message = f"Cannot start {argv[0]}: {error.strerror}."
        raise ClyError(message, hint=hint, code="launch-failed") from None


def end_as(status: int) -> int:
    """Die of the signal that the agent died of, which a shell tells from an exit status."""
    if status < 0 and sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError, ValueError):
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status


class RunRecorder:
    """A recorder notes what a parent learns about its run. `store` is None for an untracked run."""

    def __init__(self, client: Client, pid: int, store: str | None) -> None:
        self._client, self._store = client, store
        self._process = identify(pid) if store is not None else None
        self._session_id: str | None = None

    def look(self) -> None:
        if self._process and self._store:
            with suppress(Exception):  # A fault here would take the agent down with its parent.
                from cly.restore.runs.client_process import own_processes

                processes = own_processes(self._client, self._process)
                held = self._client.held(processes, self._store).session_id
                if held and held != self._session_id:
                    log.append("bind", process=str(self._process), session_id=held, source="client")
                    self._session_id = held

    def ended(self, status: int, told: int = 0) -> None:
        """Record how the agent ended.

        `told` is the signal that asked the agent to end, after which some exit with 0.
        """
        names = {int(member): member.name for member in signal.Signals}
        name = names.get(-status) or names.get(status - 128) or names.get(told)
        if name == "SIGINT" or not (name or status):
            outcome, name = "closed", None
        else:
            outcome = "killed" if name == "SIGKILL" else "interrupted"
        if self._process:
            with suppress(OSError):
                fields = {"outcome": outcome, "reason": name or f"exit {status}"}
                log.append("end", process=str(self._process), source="launch", **fields)


def supervise(
    argv: Sequence[str],
    env: Mapping[str, str],
    begin: Callable[[ProcessId], None],
    client: Client,
    store: str | None,
) -> int:
    """Run the agent as a child; return its exit status, or minus its signal.

    `begin` runs in the child, so what it or the start raises is raised there.
    """
    if sys.platform == "win32":
        from cly.restore.launch.windows import run_attached

        return run_attached(argv, env, begin, lambda pid: RunRecorder(client, pid, store))
    watched = {signal.Signals[f"SIG{name}"] for name in (*_PASSED_ON, "CHLD", "ALRM")}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    # Ignored, as it is by default on macOS, this signal would never be seen.
    signal.signal(signal.SIGCHLD, lambda *_: None)
    parent = os.getpid()
    if not (child := os.fork()):
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _end_with(parent)
        begin(this_process())
        become(argv, env)
    signal.setitimer(signal.ITIMER_REAL, _LOOK_SECONDS, _LOOK_SECONDS)
    with closing(SignalOrigin()) as origin:
        status = _wait(child, watched, origin, RunRecorder(client, child, store))
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return status


def _wait(
    child: int, watched: set[signal.Signals], origin: SignalOrigin, recorder: RunRecorder
) -> int:
    told = 0
    while True:
        number, is_ours_alone = _next_signal(watched)
        if number in (signal.SIGHUP, signal.SIGTERM):
            told = number
        if number == signal.SIGALRM:
            recorder.look()
        elif number != signal.SIGCHLD:
            agent_has_it = origin.also_got(number) and os.getpgid(child) == os.getpgrp()
            if is_ours_alone and not agent_has_it:
                os.kill(child, number)
        changed, state = os.waitpid(child, os.WNOHANG | os.WUNTRACED)
        if changed and os.WIFSTOPPED(state):
            _stop_too(os.WSTOPSIG(state))
        elif changed:
            recorder.ended(os.waitstatus_to_exitcode(state), told)
            return os.waitstatus_to_exitcode(state)


def _next_signal(watched: set[signal.Signals]) -> tuple[int, bool]:
    """Return the next signal, and whether the agent still lacks it.

    A terminal sends its own signals to the whole group.
    """
    if sys.platform == "darwin":
        number = signal.sigwait(watched)
        return number, signal.Signals(number).name not in _FROM_KEYS or not os.isatty(0)
    info = signal.sigwaitinfo(watched)
    return info.si_signo, signal.Signals(info.si_signo).name not in _FROM_KEYS or info.si_code <= 0


def _stop_too(number: int) -> None:
    """Stop this process along with the agent.

    A shell watches this process. Without one, nobody would continue it after a SIGSTOP.
    """
    if number != signal.SIGSTOP or os.isatty(0):
        os.kill(os.getpid(), number)
        mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _end_with(parent: int) -> None:
    """SIGKILL cannot be passed on, but Linux can send one when the parent dies."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)
