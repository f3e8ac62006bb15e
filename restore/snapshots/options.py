"""Check again the flags that a saved record reopens with, since it may be anyone's file."""

from collections.abc import Sequence

from cly.restore.agents.client import Client
from cly.restore.agents.flags import PORTABLE, RECORDED, Option, Role, flag_names, flag_words
from cly.restore.snapshots.records import is_plain_value
from cly.restore.snapshots.relocation import Relocation
from cly.store.errors import ClyError
from cly.store.tree.snapshots import ResumeOptions, SavedRun

_ADOPT = "Register it with `cly snapshot adopt` and take a new snapshot, or pass --skip RUN."


def saved_flags(
    record: SavedRun, client: Client, profile_flags: Sequence[str], relocation: Relocation
) -> tuple[str, ...]:
    """Return the record's flags with their paths moved, or the profile's if it has none."""
    if saved := record.resume_options:
        return tuple(flag_words(_moved(one, relocation) for one in _validated(client, saved)))
    options = [option for option in client.parse(profile_flags).options if option.role in RECORDED]
    flag = client.flags.first(Role.BYPASS)
    if record.bypass and flag and flag not in flag_names(options):
        options.append(Option(flag, Role.BYPASS))
    return tuple(flag_words(options))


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
