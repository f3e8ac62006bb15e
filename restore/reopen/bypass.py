"""Decide which flags a reopened conversation gets, a permission bypass above all."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cly.restore.agents.client import Client, Place
from cly.restore.agents.flags import RECORDED, Role, flag_names, flag_words, recorded

Origin = Literal["registry", "own-snapshot", "foreign-snapshot"]


class Trust(NamedTuple):
    bypass: bool  # Flags that switch permission checks off are replayed.
    settings: bool = True  # So are flags that load code or grant tools.
    history: bool = True  # The history holds no bypass that the flags do not show.


class Replay(NamedTuple):
    flags: list[str]
    bypass: list[str]  # the flags that bypass permissions, by name: dropped unless trusted
    untrusted: list[str]  # those that load code or grant tools, by name; dropped
    unknown: list[str]  # by name; dropped


def trust_in(origin: Origin, *, keep_bypass: bool, at_login: bool = False) -> Trust:
    """Keep a bypass on request, or from this machine's own snapshot, and never at login."""
    is_trusted = keep_bypass or origin != "foreign-snapshot"
    bypass = (keep_bypass or origin == "own-snapshot") and not at_login
    return Trust(bypass, settings=is_trusted, history=is_trusted)


def replay(client: Client, flags: Sequence[str], place: Place, trust: Trust) -> Replay:
    """Judge the flags as they are now, since a settings file that they name may have changed."""
    options = client.parse(flags).options
    kept = [option for option in options if option.role in RECORDED]
    bypass = client.bypasses(kept, place)
    untrusted = [option for option in kept if option.role is Role.TRUSTED and not trust.settings]
    kept = [option for option in kept if option not in untrusted]
    if not trust.bypass and (bypass or not trust.history):
        kept = [option for option in kept if option not in bypass]
        kept += client.instead_of_bypass(kept)
    return Replay(flag_words(kept), flag_names(bypass), flag_names(untrusted), recorded(options)[1])
