"""Record what rewritten commits became, so that a remote's older heads still count as merged."""

import struct
from collections.abc import Mapping
from pathlib import Path

from cly.store.library import Library
from cly.store.system.files import write_atomic

_PAIR = struct.Struct("20s20s")
_MOST_PAIRS = 20_000


def read_replaced(library: Library) -> dict[str, str]:
    """Return the new id of each commit or folder that a rewrite replaced.

    This is only a hint: it may name commits that a crash kept from being published.
    """
    try:
        data = _path(library).read_bytes()
    except FileNotFoundError:
        return {}
    whole = data[: len(data) - len(data) % _PAIR.size]
    return {old.hex(): new.hex() for old, new in _PAIR.iter_unpack(whole)}


def note_replaced(library: Library, replaced: Mapping[str, str]) -> None:
    if replaced:
        earlier = read_replaced(library).items()
        pairs = {old: replaced.get(new, new) for old, new in earlier if old not in replaced}
        newest = [*pairs.items(), *replaced.items()][-_MOST_PAIRS:]
        write_atomic(_path(library), bytes.fromhex("".join(map("".join, newest))))


def _path(library: Library) -> Path:
    return library.git_folder / "cly-replaced"
