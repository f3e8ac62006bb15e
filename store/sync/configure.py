"""Adding, choosing and removing the remotes of the config file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cly.store.config.file import editing_config
from cly.store.config.locations import config_home, library_home
from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.encryption import Keys, new_key
from cly.store.remotes.errors import StoreDenied, StoreMissing, StoreUnreachable
from cly.store.remotes.settings import Remote, configured_remotes
from cly.store.remotes.storage import Storage
from cly.store.sync.memory import recall, remember
from cly.store.sync.remote_files import RemoteFiles, Survey
from cly.store.sync.report import Problem
from cly.store.system.files import write_atomic


class Added(msgspec.Struct):
    remote: Remote
    devices: int | None = None  # None where the remote could not be looked at
    is_key_new: bool = False
    warning: Problem | None = None


def choose_remotes(name: str | None, *, required: bool = True) -> dict[str, Remote]:
    remotes = configured_remotes()
    if name is not None and name not in remotes:
        shown = Address(name) if "://" in name else name
        hint = "`cly remote list` shows them, and `cly remote add NAME URL` adds one."
        raise ClyError(f"No remote is named '{shown}'.", hint=hint, code="remote-not-found")
    if required and not remotes:
        hint = "Add one: cly remote add NAME URL"
        raise ClyError("No remote is configured.", hint=hint, code="no-remotes")
    return remotes if name is None else {name: remotes[name]}


def add_remote(name: str, wanted: Remote, *, encrypt: bool) -> Added:
    """Adding the same name and URL again changes its key or S3 settings, or adds recipients."""
    remote = _merged(name, replace(wanted, url=_checked_url(name, wanted.url)))
    own_key = Path(config_home(), "keys", f"{name}.key")
    if (encrypt or remote.recipients) and not remote.key and own_key.exists():
        remote = replace(remote, key=str(own_key))
    added = Added(remote, is_key_new=(encrypt or bool(remote.recipients)) and not remote.key)
    keys, survey = Keys(remote.recipients, remote.key), Survey()
    try:
        with Storage(remote) as storage:
            survey = RemoteFiles(storage, keys if remote.key else None).survey()
        added.devices = len(survey.heads)
    except (StoreUnreachable, StoreDenied, StoreMissing) as error:
        added.warning = Problem.of(error)
    if added.is_key_new:
        if survey.is_marked or survey.heads:
            message = f"{remote.url} holds a library that is not encrypted."
            raise ClyError(
                message, hint="Encrypt to a new, empty place.", code="remote-not-encrypted"
            )
        write_atomic(own_key, new_key())
        remote = replace(remote, key=str(own_key))
    if remote.key:
        # Taken only now, when the user sees them: whoever can write there could add one.
        others = set() if name in configured_remotes() else survey.recipients()
        everyone = Keys([*remote.recipients, *others], remote.key).recipients
        remote = replace(remote, recipients=everyone)
    _save(name, remote)
    if (memory := recall(remote)).drive:
        remember(remote, replace(memory, drive=""))
    return replace(added, remote=remote)


def remove_remote(name: str) -> Remote:
    """Its files and its key stay where they are."""
    remote = choose_remotes(name)[name]
    with editing_config() as document:
        del document["remotes"][name]
    return remote


def _checked_url(name: str, url: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise UsageError("A remote's name is letters, digits, - and _, and comes before the URL.")
    address = Address(url)
    if address.is_relative and re.match(r"[\w.-]{2,}:", url) and not os.path.isdir(url):
        hint = "Write sftp://HOST/PATH or s3://BUCKET/PREFIX, or begin a folder's name with ./"
        raise UsageError("That is no URL, and would become a folder on this machine.", hint=hint)
    if address.has_credentials:
        raise UsageError(
            "The URL holds a password or a token, and cly stores none.",
            hint=f"Add {address}, and give the credentials by the environment or an SSH key.",
            code="url-has-credentials",
        )
    if address.scheme == "file" and Path(address.full).resolve().is_relative_to(
        Path(library_home()).resolve()
    ):
        raise UsageError("A remote cannot lie inside the library.")
    if os.path.isfile(address.full):
        raise ClyError(f"{address} is a file, not a folder.", code="remote-foreign")
    return address.full


def _merged(name: str, wanted: Remote) -> Remote:
    old = configured_remotes().get(name, Remote(url=wanted.url))
    if Address(old.url).full != wanted.url:
        hint = f"Choose another name, or first run `cly remote remove {name}`."
        raise ClyError(f"The remote {name} exists already.", hint=hint, code="remote-exists")
    recipients: Sequence[str] = [*old.recipients, *wanted.recipients]
    return Remote(
        url=wanted.url,
        endpoint=_checked_endpoint(wanted.endpoint) or old.endpoint,
        region=wanted.region or old.region,
        key=os.path.abspath(os.path.expanduser(wanted.key)) if wanted.key else old.key,
        recipients=tuple(recipients),
    )


def _checked_endpoint(endpoint: str) -> str:
    if endpoint and (not re.match("https?://", endpoint) or Address(endpoint).has_credentials):
        raise UsageError("An endpoint is http(s)://HOST[:PORT], without credentials.")
    return endpoint


def _save(name: str, remote: Remote) -> None:
    import tomlkit

    with editing_config() as document:
        remotes = document.setdefault("remotes", tomlkit.table(is_super_table=True))
        remotes[name] = msgspec.to_builtins(remote)
