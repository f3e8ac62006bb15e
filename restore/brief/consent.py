"""Tell which agents on this machine are given the brief. Each has a file, which a hook can stat."""

import os

from cly.store.config.locations import state_home
from cly.store.system.files import names_in, remove_file, write_atomic


def is_briefed(agent: str) -> bool:
    return os.path.exists(os.path.join(_folder(), agent))


def briefed_agents() -> list[str]:
    return sorted(names_in(_folder()))


def give_consent(agent: str) -> None:
    write_atomic(os.path.join(_folder(), agent), b"")


def withdraw_consent(agent: str) -> None:
    remove_file(os.path.join(_folder(), agent))


def _folder() -> str:
    return os.path.join(state_home(), "briefed")
