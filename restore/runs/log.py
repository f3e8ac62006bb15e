"""Keep the run registry's file, which has a JSON line for each event. All but `rewrite` append.

Hooks must not wait, so a writer that cannot get the lock leaves its line in a file of its own.
"""

import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cly.store.config.locations import state_home
from cly.store.errors import ClyError
from cly.store.system.files import make_private_folder, remove_file, write_atomic
from cly.store.system.locks import try_lock

VERSION = 1

_WRITER_WAIT = 0.25
_REWRITE_WAIT = 30.0
_OPEN = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


def registry_path() -> str:
    return os.path.join(state_home(), "runs.jsonl")


def append(event: str, **fields: object) -> None:
    """Record an event. Its fields are those of `cly.restore.runs.events.Event`."""
    record: dict[str, object] = {"v": VERSION, "ts": timestamp(time.time()), "event": event}
    record |= {name: value for name, value in fields.items() if value not in (None, "", [], ())}
    line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
    with _lock(_WRITER_WAIT) as is_held:
        if not is_held:
            name = f"{time.time_ns():020}-{os.getpid()}.jsonl"
            write_atomic(os.path.join(_late_folder(), name), line, durable=False)
            return
        late = _late_files()
        _append(b"".join(map(_read, late)) + line)
        _remove(late)


def read_lines() -> list[bytes]:
    # The late files come first here: a writer moves them into the registry, then deletes them.
    late = b"".join(map(_read, _late_files()))
    return _lines(_read(registry_path()), late)


def rewrite(keep: Callable[[list[bytes]], list[bytes]]) -> None:
    """Replace the lines by `keep(lines)`. No event that is recorded meanwhile is lost."""
    with _lock(_REWRITE_WAIT) as is_held:
        if not is_held:
            hint = "Run the command again."
            raise ClyError("Another cly holds the run registry.", hint=hint, code="registry-busy")
        late = _late_files()
        lines = _lines(_read(registry_path()), b"".join(map(_read, late)))
        kept = keep(lines)
        if late or kept != lines:
            write_atomic(registry_path(), b"".join(line + b"\n" for line in kept))
        _remove(late)


def hold_until_exec(name: str) -> None:
    """Keep other processes from looking at the registry and adding to it at the same time."""
    if sys.platform != "win32":  # There no exec would ever release it.
        _acquire(name, _REWRITE_WAIT)


def keep_private() -> None:
    """Make the state folder private.

    Flags and titles are private. A sticky folder is shared, like /tmp, and stays as it is.
    """
    for path in (registry_path(), state_home()) if os.name != "nt" else ():
        with suppress(OSError):
            mode = os.stat(path).st_mode
            if mode & 0o077 and not mode & stat.S_ISVTX:
                os.chmod(path, mode & 0o700)


def timestamp(seconds: float) -> str:
    """Format a time as `cly.store.system.times` does, without importing datetime."""
    whole = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    return f"{whole}.{int(seconds % 1 * 1000):03}Z"


def _lines(registry: bytes, late: bytes) -> list[bytes]:
    """Return each line of the registry once.

    A crash can leave a late line in both places, and a power cut leaves NULs.
    """
    text = (registry + b"\n" + late).replace(b"\0", b"\n")
    return list(dict.fromkeys(filter(None, text.splitlines())))


def _append(lines: bytes) -> None:
    descriptor = os.open(registry_path(), _OPEN | os.O_APPEND, 0o600)
    try:
        status = os.fstat(descriptor)
        keep_private()
        if status.st_size:
            os.lseek(descriptor, -1, os.SEEK_END)
            if os.read(descriptor, 1) != b"\n":  # A torn line must not take this one with it.
                lines = b"\n" + lines
        while lines:
            lines = lines[os.write(descriptor, lines) :]
    finally:
        os.close(descriptor)


@contextmanager
def _lock(wait: float) -> Iterator[bool]:
    """Yield whether the lock was had in time: a hook goes on without it."""
    descriptor, is_held = _acquire("runs.lock", wait)
    try:
        yield is_held
    finally:
        os.close(descriptor)


def _acquire(name: str, wait: float) -> tuple[int, bool]:
    make_private_folder(state_home())
    descriptor = os.open(os.path.join(state_home(), name), _OPEN, 0o600)
    deadline = time.monotonic() + wait
    while not (is_held := try_lock(descriptor)) and time.monotonic() < deadline:
        time.sleep(0.005)
    return descriptor, is_held


def _late_folder() -> str:
    return os.path.join(state_home(), "runs.late")


def _late_files() -> list[str]:
    try:
        names = sorted(os.listdir(_late_folder()))
    except FileNotFoundError:
        return []
    return [os.path.join(_late_folder(), name) for name in names if name.endswith(".jsonl")]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _remove(paths: list[str]) -> None:
    for path in paths:
        remove_file(path)
