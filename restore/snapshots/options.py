"""The flags that a saved record reopens with. They are checked again: it may be anyone's file."""

from collections.abc import Sequence
from typing import NamedTuple

from cly.restore.agents.client import Client, Place
from cly.restore.agents.flags import Option, Role, flag_names, flag_words
from cly.restore.agents.replay import PORTABLE, RECORDED
from cly.restore.snapshots.records import is_plain_value
from cly.restore.snapshots.relocation import Relocation
from cly.store.errors import ClyError
from cly.store.tree.snapshots import ResumeOptions, SavedRun

_ADOPT = "Register it with `cly snapshot adopt` and take a new snapshot, or pass --skip RUN."


class Trust(NamedTuple):
    settings: bool  # for flags that load code or grant tools
    bypass: bool


class Flags(NamedTuple):
    words: list[str]
    bypass: bool  # The words switch permission checks off.
    notes: list[str]


def flags_for(
    record: SavedRun,
    client: Client,
    standing: Sequence[str],
    place: Place,
    relocation: Relocation,
    trust: Trust,
) -> Flags:
    """`standing` are the profile's flags, which serve only a record that has none of its own."""
    notes = []
    if saved := record.resume_options:
        options = [_moved(option, relocation) for option in _validated(client, saved)]
        if saved.permissions == "unknown":
            notes.append("Its flags and permissions are unknown, so it gets the agent's defaults.")
    else:
        options = [option for option in client.parse(standing).options if option.role in RECORDED]
        flag = client.flags.first(Role.BYPASS)
        if record.bypass and flag and flag not in flag_names(options):
            options.append(Option(flag, Role.BYPASS))
        notes.append("The snapshot has no resume options for it, so it gets its profile's flags.")
    bypass = client.bypasses(options, place)
    foreign = [] if trust.settings or not saved else [o for o in options if o.role is Role.TRUSTED]
    dropped = foreign if trust.bypass else [*bypass, *foreign]
    options = [option for option in options if option not in dropped]
    if dropped:
        notes.append(f"Without {', '.join(flag_names(dropped))}; --keep-bypass replays that.")
    if bypass and trust.bypass:
        notes.append(f"Permission checks are bypassed ({', '.join(flag_names(bypass))}).")
    # Another machine's history can hold a bypass that its record does not admit to.
    if not trust.bypass and (bypass or record.bypass or not trust.settings):
        options += client.instead_of_bypass(options)
    return Flags(flag_words(options), bool(bypass and trust.bypass), notes)


def _validated(client: Client, saved: ResumeOptions) -> list[Option]:
    if saved.omitted_flags:
        message = f"It ran with {', '.join(saved.omitted_flags)}, which a snapshot cannot hold."
        raise ClyError(message, hint=_ADOPT, code="flags-omitted")
    line = client.parse(saved.args)
    refused = flag_names(
        option
        for option in line.options
        if option.role not in PORTABLE or not all(map(is_plain_value, option.values))
    )
    if refused or line.words or "--" in saved.args:
        what = ", ".join(refused) or "a word that belongs to no flag"
        message = f"Its resume options hold {what}, which cly does not replay."
        raise ClyError(message, hint=_ADOPT, code="flags-invalid")
    return line.options


def _moved(option: Option, relocation: Relocation) -> Option:
    if option.role not in (Role.DIRECTORY, Role.TRUSTED):
        return option
    return option._replace(values=tuple(map(relocation.path, option.values)))
