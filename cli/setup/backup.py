"""Add the backup that `setup` was given, or find it already there."""

import os
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from cly.store.config.locations import config_home
from cly.store.errors import ClyError
from cly.store.remotes.address import Address
from cly.store.remotes.settings import Remote, configured_remotes
from cly.store.sync.configure import Addition, add_remote, plan_addition
from cly.store.system.files import write_atomic


def plan_backup(url: str, key: str | None) -> Addition | None:
    """Look at the place without changing it. Return None if it is a remote already."""
    remotes, full = configured_remotes(), Address.recognised(url).full
    name = next((name for name, each in remotes.items() if Address(each.url).full == full), None)
    if name and (remotes[name].bundles_only or not (key or remotes[name].is_encrypted)):
        what = "is for bundles only" if remotes[name].bundles_only else "is not encrypted"
        hint = "Choose another place, or run `cly setup` without --backup."
        raise ClyError(f"That is the remote {name}, which {what}.", hint=hint, code="remote-exists")
    if name and not key:
        return None
    names = (f"backup-{number}" if number > 1 else "backup" for number in count(1))
    name = name or next(each for each in names if each not in remotes)
    try:
        plan = plan_addition(name, Remote(url, key=key or ""), encrypt=True)
    except ClyError as error:
        if error.code == "key-required":
            error.hint = "It holds a backup. Add --key FILE, with your copy of that backup's key."
        raise
    if problem := plan.warning:  # It may hold a backup already, for which a new key would be wrong.
        raise ClyError(problem.error, hint=problem.hint, code=problem.code)
    known = remotes.get(name)
    return None if known and _content(known.key) == _content(plan.remote.key) else plan


def add_backup(plan: Addition) -> Remote:
    """Add the remote, with a copy of its key: the original may be on a stick that is unplugged."""
    own = os.path.join(config_home(), "keys", f"{plan.name}.key")
    if content := _content(plan.remote.key):
        if not os.path.lexists(own):
            write_atomic(own, content)
        if _content(own) == content:
            plan.remote = replace(plan.remote, key=own)
    return add_remote(plan)


def _content(path: str) -> bytes | None:
    return Path(path).read_bytes() if os.path.isfile(path) else None
