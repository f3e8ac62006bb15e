"""Which of a run's flags are recorded, and which of those a resume gets."""

from collections.abc import Sequence
from typing import NamedTuple

from cly.restore.agents.client import Client, Place
from cly.restore.agents.flags import Option, Role, flag_names, flag_words

NAMED_ONLY = (Role.UNKNOWN, Role.SECRET)
PORTABLE = (Role.REPLAY, Role.DIRECTORY, Role.TRUSTED, Role.BYPASS)
RECORDED = (*PORTABLE, Role.TEXT)


class Replay(NamedTuple):
    flags: list[str]
    bypass: list[str]  # the flags that bypass permissions, by name: dropped unless kept
    unknown: list[str]  # by name; dropped


def recorded(options: Sequence[Option]) -> tuple[list[str], list[str]]:
    """The flags that the run registry keeps, and the names of those that it cannot keep."""
    return (
        flag_words(option for option in options if option.role in RECORDED),
        flag_names(option for option in options if option.role in NAMED_ONLY),
    )


def replay(client: Client, flags: Sequence[str], place: Place, *, keep_bypass: bool) -> Replay:
    """Judged now and not when recorded, because a settings file may have changed since."""
    options = client.parse(flags).options
    kept = [option for option in options if option.role in RECORDED]
    bypass = client.bypasses(kept, place)
    if bypass and not keep_bypass:
        kept = [option for option in kept if option not in bypass]
        kept += client.instead_of_bypass(kept)
    return Replay(flag_words(kept), flag_names(bypass), recorded(options)[1])
