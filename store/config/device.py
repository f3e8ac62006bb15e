"""Keep this machine's id, which names its snapshots and its head on a remote."""

import os
import re

from cly.store.config.locations import state_home
from cly.store.system.files import write_atomic


def device_id() -> str:
    """Return this device's id, which is made on first use.

    It is random, so that it tells a remote nothing about the machine.
    """
    try:
        with open(_path(), encoding="ascii", errors="replace") as file:
            stored = file.read().strip()
    except FileNotFoundError:
        stored = ""
    return stored if re.fullmatch(r"[0-9a-f]{16}", stored) else renew_device_id()


def renew_device_id() -> str:
    fresh = os.urandom(8).hex()
    write_atomic(_path(), f"{fresh}\n".encode())
    return fresh


def _path() -> str:
    return os.path.join(state_home(), "device")
