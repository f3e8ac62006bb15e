"""Keep the automatic checkpoint's last restore on this machine, and the hold on it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from cly.restore.snapshots.receipts import Launch, write_receipt
from cly.store.config.locations import state_home
from cly.store.errors import ClyError, FormatTooNew
from cly.store.system.locks import locked
from cly.store.system.process_identity import boot_id

_SCHEMA = 1


class BootReceipt(msgspec.Struct, frozen=True, kw_only=True):
    boot: str
    created: str
    at_login: bool
    # `uncertain` is written first, and stays if cly dies. Then: opened, failed or nothing.
    status: str = "uncertain"
    error: str | None = None
    sessions: list[Launch] = []


class AutoState(msgspec.Struct, kw_only=True):
    schema: int = _SCHEMA
    # The first release kept these three here. They count until the config file has them.
    enabled: bool = False
    interval: float = 60
    restore_on_login: bool = True
    settled_boot: str = ""  # the last boot in which a login must not restore again
    receipt: BootReceipt | None = None
    held: bool = False  # The checkpoint stays as it is until the receipt's conversations run.

    @property
    def hold(self) -> str | None:
        """Return why checkpoints wait: `waiting`, `failed`, `uncertain`, or None."""
        if not (self.held and self.receipt and self.receipt.boot == boot_id()):
            return None
        return "waiting" if self.receipt.status == "opened" else self.receipt.status


def read_state() -> AutoState:
    try:
        with open(_path(), "rb") as file:
            fields = json.load(file)
        if fields["schema"] > _SCHEMA:
            raise FormatTooNew(_path(), fields["schema"])
        return msgspec.convert(fields, AutoState)
    except FileNotFoundError:
        return AutoState()
    except (ValueError, KeyError, TypeError, msgspec.MsgspecError) as error:
        hint = "Delete the file, then run `cly snapshot auto enable`."
        raise ClyError(f"{_path()}: {error}.", hint=hint, code="state-damaged") from None


@contextmanager
def changing_state() -> Iterator[AutoState]:
    """Yield the state under its lock, and save it if the block changed it."""
    busy = ClyError("Another cly is working on the checkpoint.", code="checkpoint-busy")
    with locked(os.path.join(state_home(), "snapshot-auto.lock"), wait=120, busy=busy):
        state = read_state()
        before = msgspec.structs.replace(state)
        yield state
        if state != before:
            write_receipt(_path(), state)


def _path() -> str:
    return os.path.join(state_home(), "snapshot-auto.json")
