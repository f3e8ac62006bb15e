"""Remember this machine's clones. That stays in the state folder, and never travels."""

import os

import msgspec

from cly.store.config.locations import state_home
from cly.store.system.json_files import read_state, write_state
from cly.store.system.text import well_formed


class Clone(msgspec.Struct, frozen=True):
    root: str | None = None
    tip: str | None = None  # a commit whose history is known to begin at `root`


class _Memory(msgspec.Struct, frozen=True):
    clones: dict[str, Clone] = {}  # by the top of the main worktree
    chosen: dict[str, str] = {}  # the folder that the user named in the place of another


def known_clones() -> dict[str, Clone]:
    return read_state(_path(), _Memory).clones


def chosen_folders() -> dict[str, str]:
    return read_state(_path(), _Memory).chosen


def remember_clone(top: str, clone: Clone) -> None:
    memory = read_state(_path(), _Memory)
    if memory.clones.get(top) != clone and well_formed(top) == top:
        write_state(_path(), _Memory(memory.clones | {top: clone}, memory.chosen))


def remember_folder(old: str, new: str) -> None:
    """Note that the user chose `new` for a session of `old`. The latest choice comes last."""
    memory = read_state(_path(), _Memory)
    if well_formed(new) == new:
        earlier = {key: folder for key, folder in memory.chosen.items() if key != old}
        write_state(_path(), _Memory(memory.clones, earlier | {old: new}))


def _path() -> str:
    return os.path.join(state_home(), "clones.json")
