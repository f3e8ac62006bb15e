"""Remember this machine's clones. That stays in the state folder, and never travels."""

import os
from contextlib import suppress

import msgspec

from cly.store.config.locations import state_home
from cly.store.system.files import write_atomic
from cly.store.system.text import well_formed


class Clone(msgspec.Struct, frozen=True):
    root: str | None = None
    tip: str | None = None  # a commit whose history is known to begin at `root`


class _Memory(msgspec.Struct, frozen=True):
    clones: dict[str, Clone] = {}  # by the top of the main worktree
    chosen: dict[str, str] = {}  # the folder that the user named in the place of another


def known_clones() -> dict[str, Clone]:
    return _read().clones


def chosen_folders() -> dict[str, str]:
    return _read().chosen


def remember_clone(top: str, clone: Clone) -> None:
    memory = _read()
    if memory.clones.get(top) != clone and well_formed(top) == top:
        _write(_Memory(memory.clones | {top: clone}, memory.chosen))


def remember_folder(old: str, new: str) -> None:
    """Note that the user chose `new` for a session of `old`. The latest choice comes last."""
    memory = _read()
    if well_formed(new) == new:
        earlier = {key: folder for key, folder in memory.chosen.items() if key != old}
        _write(_Memory(memory.clones, earlier | {old: new}))


def _read() -> _Memory:
    try:
        with open(_path(), "rb") as file:
            return msgspec.json.decode(file.read(), type=_Memory)
    except (OSError, ValueError):
        return _Memory()


def _write(memory: _Memory) -> None:
    with suppress(OSError):  # A command that only reads must also work on a read-only disk.
        write_atomic(_path(), msgspec.json.encode(memory), durable=False)


def _path() -> str:
    return os.path.join(state_home(), "clones.json")
