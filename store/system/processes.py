"""Ask the system about a running process: through /proc on Linux, and else through psutil.

A process that has ended, or may not be inspected, gives an empty answer.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from cly.store.system.process_identity import ProcessId, stat_fields

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")
_PROC = sys.platform == "linux"


def own_pids() -> list[int]:
    """Return this user's processes."""
    if not _PROC:
        import psutil

        user = psutil.Process().username()
        return [p.pid for p in psutil.process_iter(["username"]) if p.info["username"] == user]
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and is_own(int(name))]


def is_own(pid: int) -> bool:
    if not _PROC:
        user = _ask(pid, lambda process: process.username(), "")
        return user == _ask(os.getpid(), lambda process: process.username(), "?")
    try:
        return os.stat(f"/proc/{pid}").st_uid == os.geteuid()
    except OSError:
        return False


def parent_of(pid: int) -> int:
    """Return the PID of a process's parent, or 0 where there is none."""
    if not _PROC:
        # Windows keeps the PID of a parent that has ended; `parent` checks that it is the same.
        return _ask(pid, lambda process: getattr(process.parent(), "pid", 0), 0)
    fields = stat_fields(pid)
    return int(fields[1]) if fields else 0


def ancestors(pid: int) -> list[int]:
    """List a process's ancestors, the parent first."""
    found: list[int] = []
    while (pid := parent_of(pid)) and pid not in found:
        found.append(pid)
    return found


def children_of(pid: int) -> list[int]:
    if not _PROC:
        return _ask(pid, lambda process: [child.pid for child in process.children()], [])
    if not os.path.exists(f"/proc/{pid}/task/{pid}/children"):
        return [other for other in own_pids() if parent_of(other) == pid]
    lists = (_read(pid, f"task/{task}/children") for task in _listing(f"/proc/{pid}/task"))
    return [int(child) for text in lists for child in text.split()]


def has_terminal(pid: int) -> bool:
    """Return whether it reads from a terminal.

    Windows does not tell, so there every process may.
    """
    if not _PROC:
        return os.name == "nt" or _ask(pid, lambda process: bool(process.terminal()), False)
    return _link(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty", "/dev/console"))


def has_lost_terminal(pid: int) -> bool:
    """Return whether its window was closed under it. Only Linux tells."""
    return _PROC and has_terminal(pid) and _link(f"/proc/{pid}/fd/0").endswith(" (deleted)")


def arguments_of(pid: int) -> list[str]:
    """Return the exact command line."""
    if not _PROC:
        return _ask(pid, lambda process: process.cmdline(), [])
    text = os.fsdecode(_read(pid, "cmdline"))
    if text.endswith("\0\0\0"):  # Padding, after the program has overwritten it with a title.
        text = text.rstrip("\0")
    return text.removesuffix("\0").split("\0") if text else []


def environment_of(pid: int) -> dict[str, str]:
    """Return the environment that it started with."""
    if not _PROC:
        return _ask(pid, lambda process: process.environ(), {})
    pairs = (entry.partition("=") for entry in os.fsdecode(_read(pid, "environ")).split("\0"))
    return {name: value for name, equals, value in pairs if name and equals}


def directory_of(pid: int) -> str:
    return _link(f"/proc/{pid}/cwd") if _PROC else _ask(pid, lambda process: process.cwd(), "")


def open_files(pid: int) -> list[str]:
    if not _PROC:
        return _ask(pid, lambda process: [file.path for file in process.open_files()], [])
    return [_link(f"/proc/{pid}/fd/{number}") for number in _listing(f"/proc/{pid}/fd")]


def started_at(process: ProcessId) -> float:
    """Return when a process of this boot started, in epoch seconds by today's clock.

    The result is for display, and does not identify the process.
    """
    if not _PROC:
        return process.start / 1000
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - process.start / os.sysconf("SC_CLK_TCK")
    return time.time() - age


def _ask(pid: int, question: Callable[["psutil.Process"], T], otherwise: T) -> T:
    import psutil

    with suppress(psutil.Error, OSError, ValueError):
        return question(psutil.Process(pid))
    return otherwise


def _read(pid: int, name: str) -> bytes:
    with suppress(OSError), open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()
    return b""


def _link(path: str) -> str:
    with suppress(OSError):
        return os.readlink(path)
    return ""


def _listing(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def program_name(path: str) -> str:
    """Return a program's name without its folder and suffix, for either kind of slash."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return (
        os.path.splitext(name)[0]
        if name.endswith((".exe", ".cmd", ".bat", ".js", ".mjs"))
        else name
    )
