"""Add, choose and remove the remotes of the config file."""

import shutil
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from cly.store.config.file import editing_config
from cly.store.errors import ClyError
from cly.store.remotes.address import Address
from cly.store.remotes.checks import checked_remote
from cly.store.remotes.encryption import Keys, new_key
from cly.store.remotes.errors import StoreDenied, StoreMissing, StoreUnreachable
from cly.store.remotes.git.host import FILES, MAIN, Host, branches_in
from cly.store.remotes.git.mirror import mirror_folder
from cly.store.remotes.settings import Remote, configured_remotes
from cly.store.remotes.storage import Storage
from cly.store.sync.memory import recall, remember
from cly.store.sync.remote_files import RemoteFiles, Survey
from cly.store.sync.report import Problem
from cly.store.system.files import write_atomic
from cly.store.tree.layout import MANIFEST

_PEEK_SECONDS = 8


class Addition(msgspec.Struct):
    """This says what `remote add` found, and will write."""

    name: str
    remote: Remote
    devices: int | None = None  # None where the remote could not be looked at, or does not tell
    has_history: bool = False
    is_key_new: bool = False
    begins_syncing: bool = False
    warning: Problem | None = None


def choose_remotes(name: str | None, *, required: bool = True) -> dict[str, Remote]:
    """Return the remotes that are synced, or the one that is named."""
    if name is not None:
        if (remote := _named(name)).bundles_only:
            hint = f"To sync with it, run `cly remote remove {name}` and add it again."
            message = f"The remote {name} is for bundles only, and is never synced."
            raise ClyError(message, hint=hint, code="remote-bundles-only")
        return {name: remote}
    remotes = configured_remotes()
    synced = {name: remote for name, remote in remotes.items() if not remote.bundles_only}
    if required and not synced:
        message = "Every remote is for bundles only." if remotes else "No remote is configured."
        raise ClyError(message, hint="Add one: cly remote add NAME URL", code="no-remotes")
    return synced


def plan_addition(name: str, wanted: Remote, *, encrypt: bool) -> Addition:
    """Check a remote and look at it, without changing anything.

    Adding the same name and URL again changes its key or settings, or adds recipients.
    """
    old = configured_remotes().get(name)
    remote, is_key_new = checked_remote("remote", name, wanted, old, encrypt=encrypt)
    plan = Addition(name, remote, is_key_new=is_key_new)
    plan.begins_syncing = not (old or remote.bundles_only)
    keys, survey = Keys(remote.recipients, "" if is_key_new else remote.key), Survey()
    try:
        survey = _look(plan, keys if remote.key and not is_key_new else None)
    except (StoreUnreachable, StoreDenied, StoreMissing) as error:
        plan.warning = Problem.of(error)
    if is_key_new and (survey.is_marked or survey.heads):
        raise _not_encrypted(remote)
    # Taken only now, when the user sees them: whoever can write there could add one.
    others = set() if old else survey.recipients()
    plan.remote = replace(remote, recipients=(*remote.recipients, *others))
    return plan


def add_remote(plan: Addition) -> Remote:
    remote = plan.remote
    if plan.is_key_new:
        write_atomic(remote.key, new_key())
    if remote.key:
        remote = replace(remote, recipients=Keys(remote.recipients, remote.key).recipients)
    _save(plan.name, remote)
    if (memory := recall(remote)).drive:
        remember(remote, replace(memory, drive=""))
    return remote


def remove_remote(name: str) -> Remote:
    """Forget a remote. Its files and its key stay where they are."""
    remote = _named(name)
    with editing_config() as document:
        del document["remotes"][name]
    shutil.rmtree(mirror_folder(remote), ignore_errors=True)
    return remote


def _named(name: str) -> Remote:
    if remote := configured_remotes().get(name):
        return remote
    shown = Address(name) if "://" in name else name
    hint = "`cly remote list` shows them, and `cly remote add NAME URL` adds one."
    raise ClyError(f"No remote is named '{shown}'.", hint=hint, code="remote-not-found")


def _look(plan: Addition, keys: Keys | None) -> Survey:
    """Refuse a place that holds something else, and note what is there."""
    remote = plan.remote
    if Address(remote.url).is_git and not _look_at_git(plan):
        return Survey()
    with Storage(remote) as storage:
        try:
            survey = RemoteFiles(storage, keys).survey()
        except ClyError as error:
            if remote.bundles_only and error.code == "remote-foreign":
                return Survey()  # Bundles can lie beside anything.
            raise
    plan.devices, plan.has_history = len(survey.heads), bool(survey.heads)
    return survey


def _look_at_git(plan: Addition) -> bool:
    """Look at a repository's branches, and tell whether its files are to be surveyed too."""
    remote, host = plan.remote, Host(plan.remote)
    refs = host.refs()
    if MAIN in refs:
        # A host that is slow to send a whole commit is judged by the first sync instead.
        with suppress(StoreUnreachable):
            if MANIFEST not in (names := host.top_names(MAIN, _PEEK_SECONDS)):
                raise host.foreign(names)
        if remote.is_encrypted and not remote.bundles_only:
            raise _not_encrypted(remote)
        plan.has_history = True
    elif others := branches_in(refs) - {FILES}:
        raise host.foreign(others)
    if not (remote.is_encrypted or remote.bundles_only):
        try:
            host.refuse_if_public()
        except ClyError as error:  # One may still pull from it.
            plan.warning = Problem.of(error)
    return MAIN not in refs


def _not_encrypted(remote: Remote) -> ClyError:
    message = f"{remote.url} holds a library that is not encrypted."
    return ClyError(message, hint="Encrypt to a new, empty place.", code="remote-not-encrypted")


def _save(name: str, remote: Remote) -> None:
    import tomlkit

    with editing_config() as document:
        remotes = document.setdefault("remotes", tomlkit.table(is_super_table=True))
        remotes[name] = msgspec.to_builtins(remote)
