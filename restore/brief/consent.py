"""Tell which agents on this machine are given the brief. Each has a file, which a hook can stat."""

import os
from contextlib import suppress

from cly.store.config.locations import state_home


def is_briefed(agent: str) -> bool:
    return os.path.exists(os.path.join(_folder(), agent))


def briefed_agents() -> list[str]:
    return sorted(os.listdir(_folder())) if os.path.isdir(_folder()) else []


def give_consent(agent: str) -> None:
    from cly.store.system.files import write_atomic

    write_atomic(os.path.join(_folder(), agent), b"")


def withdraw_consent(agent: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(_folder(), agent))


def _folder() -> str:
    return os.path.join(state_home(), "briefed")
