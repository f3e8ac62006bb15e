"""Tell what this machine knows of each backup without contacting it."""

import os
from collections.abc import Iterator, Sequence

from msgspec import Struct

from cly.restore.doctor.finding import Finding
from cly.store.errors import LibraryDamaged
from cly.store.git.objects import EMPTY_TREE
from cly.store.library import Library
from cly.store.outcomes import Outcome, last_outcome
from cly.store.remotes.address import Address
from cly.store.remotes.settings import Remote, configured_remotes
from cly.store.system.times import time_ago
from cly.store.tree.differences import changed_folders


class Backup(Struct, frozen=True):
    name: str
    url: str
    encrypted: bool
    synced: str | None  # the last sync that had no problem
    unsent: int | None  # sessions; None until a sync has noted what the remote holds
    failing_since: str | None
    error: str | None
    fix: str | None


def backups(library: Library) -> list[Backup]:
    remotes = configured_remotes().items()
    return [_backup(library, name, remote) for name, remote in remotes if not remote.bundles_only]


def backup_findings(
    found: Sequence[Backup], told: Sequence[str | None], *, is_automatic: bool
) -> Iterator[Finding]:
    """Yield the findings. `told` has the errors of syncs that another check reports."""
    if not found:
        message = "There is no backup, so your history is only on this machine."
        yield Finding("backup", "warning", message, "cly setup --backup FOLDER-OR-URL")
        return
    for backup in found:
        yield _finding(backup, is_automatic)
    whole = last_outcome("sync")
    if (
        whole.failing_since
        and whole.error not in told
        and not any(backup.error for backup in found)
    ):
        message = f"Syncs began to fail {time_ago(whole.failing_since)}: {whole.error}"
        yield Finding("backup", "problem", message, whole.fix("cly sync"))
    if not is_automatic:
        message = "The collector does not sync, so a backup is made only when you run `cly sync`."
        yield Finding("backup", "warning", message, "cly document start --sync")


def _backup(library: Library, name: str, remote: Remote) -> Backup:
    outcome, address = last_outcome(remote.outcome_name), Address(remote.url)
    synced = outcome.succeeded
    if not synced:  # The first release kept no outcomes.
        from cly.store.sync.memory import recall

        synced = recall(remote).synced
    error, fix = outcome.error, outcome.fix(f"cly sync {name}")
    if remote.key and not os.path.exists(remote.key):
        error, fix = f"Its key {remote.key} is missing.", "Put your copy of the key back there."
    elif synced and address.folder and not error and _is_gone(address.folder):
        error, fix = "The folder is gone.", f"Mount its drive if it has one, then: cly sync {name}"
    return Backup(
        name,
        str(address),
        remote.is_encrypted,
        synced,
        _unsent(library, outcome),
        outcome.failing_since,
        error or None,
        fix if error else None,
    )


def _is_gone(folder: str) -> bool:
    try:
        return not os.listdir(folder)
    except OSError:
        return True


def _unsent(library: Library, outcome: Outcome) -> int | None:
    if outcome.commit is None:
        return None
    try:
        there = library.tree(outcome.commit) if outcome.commit else EMPTY_TREE
        return len(changed_folders(library.objects, there, library.tree()))
    except LibraryDamaged:  # An erasure has replaced that commit.
        return None


def _finding(backup: Backup, is_automatic: bool) -> Finding:
    name = f"{backup.name} ({backup.url}, {'' if backup.encrypted else 'not '}encrypted)"
    state = f"last synced {time_ago(backup.synced)}" if backup.synced else "has never synced"
    if backup.unsent:
        state += f"; {backup.unsent:,} session{' is' if backup.unsent == 1 else 's are'} unsent"
    elif backup.unsent == 0 and not backup.error:
        state += " and has every session"
    if backup.error:
        return Finding("backup", "problem", f"{name} {state}. {backup.error}", backup.fix or "")
    if backup.unsent is None or (backup.unsent and not is_automatic):
        return Finding("backup", "warning", f"{name} {state}.", f"cly sync {backup.name}")
    return Finding("backup", "ok", f"{name} {state}.")
