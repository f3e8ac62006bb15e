"""Keep on this machine a share's signing key, the members' keys and what was sent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from cly.store.config.locations import state_home
from cly.store.errors import ClyError, LibraryBusy
from cly.store.shares.parts import Listed
from cly.store.shares.report import HeldBack
from cly.store.shares.settings import Share
from cly.store.system.files import write_atomic
from cly.store.system.locks import locked

_SECRET_BYTES = 32
_WAIT_SECONDS = 600


class Member(msgspec.Struct):
    key: str  # the one that is trusted
    sequence: int = 0  # of the newest part that was accepted
    sessions: int = 0
    offered_key: str = ""  # another one, which has signed a part under this name


class Memory(msgspec.Struct):
    members: dict[str, Member] = {}  # this machine too, once it has written its part
    synced: str | None = None
    problem: str = ""  # of the last sync
    hint: str = ""


class Sent(msgspec.Struct, frozen=True, omit_defaults=True):
    """This says what became of one session, so that it is read again only when it has changed."""

    source: str  # a hash of all that this outcome follows from
    listed: Listed | None = None
    held_back: HeldBack | None = None


@contextmanager
def shares_lock() -> Iterator[None]:
    """Be the only command that changes a share, or what this machine keeps of one."""
    busy = LibraryBusy("Another cly command is using the shares.", hint="Try again later.")
    with locked(Path(state_home(), "shares", "lock"), wait=_WAIT_SECONDS, busy=busy):
        yield


def folder_of(share: Share) -> Path:
    return Path(state_home(), "shares", share.id)


def recall(share: Share) -> Memory:
    """Return what is remembered. Damage is an error, since forgetting would trust any key."""
    path = folder_of(share) / "members.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=Memory)
    except FileNotFoundError:
        return Memory()
    except ValueError:
        hint = "Delete it. The next sync then trusts the keys that it finds."
        raise ClyError(f"{path} is damaged.", hint=hint, code="share-state-damaged") from None


def remember(share: Share, memory: Memory) -> None:
    write_atomic(folder_of(share) / "members.json", msgspec.json.encode(memory))


def recall_sent(share: Share) -> dict[str, Sent]:
    with suppress(FileNotFoundError, ValueError):
        data = (folder_of(share) / "sent.json").read_bytes()
        return msgspec.json.decode(data, type=dict[str, Sent])
    return {}


def remember_sent(share: Share, sent: dict[str, Sent]) -> None:
    write_atomic(folder_of(share) / "sent.json", msgspec.json.encode(sent), durable=False)


def signing_secret(share: Share) -> bytes:
    """Return this machine's key, made on first use.

    Each share has its own, so that a part of one share cannot be passed off in another.
    """
    path = folder_of(share) / "signing.key"
    if not path.exists():
        write_atomic(path, os.urandom(_SECRET_BYTES))
    if len(secret := path.read_bytes()) != _SECRET_BYTES:
        hint = "Delete it. The next sync makes a new key, which your teammates must then trust."
        raise ClyError(f"{path} is damaged.", hint=hint, code="share-state-damaged")
    return secret
