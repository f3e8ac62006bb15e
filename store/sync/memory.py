"""Remember what this machine last wrote to a remote, to notice a rollback or a clone of itself."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from cly.store.config.locations import state_home
from cly.store.remotes.settings import Remote
from cly.store.sync.records import Head
from cly.store.system.files import write_atomic

_NONCES = 8


class Memory(msgspec.Struct):
    device: str = ""
    sequence: int = 0  # of the last head that the remote accepted
    nonces: list[str] = []  # of the last heads that were sent, whether or not they got there
    format: int = 1  # of that head
    synced: str | None = None
    drive: str = ""  # the mount point of a folder
    commit: str = ""  # what a plain git remote last held
    epoch: str = ""  # of the library at the last sync that had no problem
    drafts: dict[str, float] = {}  # when each unfinished upload there was first seen


def recall(remote: Remote) -> Memory:
    return _read(_folder() / f"{remote.id}.json")


def remember(remote: Remote, memory: Memory) -> None:
    del memory.nonces[:-_NONCES]
    write_atomic(_folder() / f"{remote.id}.json", msgspec.json.encode(memory))


def new_nonce() -> str:
    return os.urandom(8).hex()


def judge(memory: Memory, device: str, head: Head | None) -> Literal["ours", "older", "cloned"]:
    """Tell whether `head` is ours, older than what we wrote, or from a clone of this device.

    `head` is what the remote has under our own name.
    """
    written = memory.sequence if memory.device == device else 0
    if (head.sequence if head else 0) < written:
        return "older"
    # The same remote may have been reached by another address.
    nonces = (nonce for file in _folder().glob("*.json") for nonce in _read(file).nonces)
    return "ours" if not head or head.nonce in nonces else "cloned"


def _read(path: Path) -> Memory:
    with suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=Memory)
    return Memory()


def _folder() -> Path:
    return Path(state_home(), "remotes")
