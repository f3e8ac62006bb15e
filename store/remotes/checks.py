"""Check the name, the address and the key that a user gives for a remote or a share."""

import os
import re
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from cly.store.config.locations import absolute, config_home, library_home
from cly.store.config.settings import read_table
from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.settings import Remote
from cly.store.system.text import well_formed

Kind = Literal["remote", "share"]


class _Place(msgspec.Struct):
    url: str


def checked_remote(
    kind: Kind, name: str, wanted: Remote, old: Remote | None, *, encrypt: bool
) -> tuple[Remote, bool]:
    """Return the settings to save, and whether their key file is yet to be made."""
    remote = _merged(
        kind, name, old, replace(wanted, url=_checked_url(kind, name, wanted.url, old))
    )
    is_key_new = (encrypt or bool(remote.recipients)) and not remote.key
    if is_key_new:
        remote = replace(remote, key=os.path.join(config_home(), "keys", f"{name}.key"))
        is_key_new = not os.path.exists(remote.key)
    _refuse_undecodable(remote)
    _refuse_taken(kind, name, remote.url)
    return remote, is_key_new


def _refuse_taken(kind: Kind, name: str, url: str) -> None:
    """Keep a share's place to itself, since a team reads it and a remote gets every project."""
    for other_kind in ("share", "remote") if kind == "share" else ("share",):
        for other, place in read_table(f"{other_kind}s", dict[str, _Place]).items():
            is_itself = (other_kind, other) == (kind, name)
            if not is_itself and (other == name or Address(place.url).full == url):
                what = "name" if other == name else "place"
                message = f"The {other_kind} {other} has that {what} already."
                raise ClyError(message, hint=f"Choose another {what}.", code="remote-exists")


def _checked_url(kind: Kind, name: str, url: str, old: Remote | None) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise UsageError(f"A {kind}'s name is letters, digits, - and _, and comes before the URL.")
    address = Address(url)
    if not (old and Address(old.url).full == address.full):  # That one keeps its meaning.
        address = Address.recognised(url)
    if address.is_relative and re.match(r"[\w.-]{2,}:", url) and not os.path.isdir(url):
        hint = "Write sftp://HOST/PATH or s3://BUCKET/PREFIX, or begin a folder's name with ./"
        raise UsageError("That is no URL, and would become a folder on this machine.", hint=hint)
    if address.has_credentials:
        means = "a credential helper of git's" if address.is_git else "the environment"
        raise UsageError(
            "The URL holds a password or a token, and cly stores none.",
            hint=f"Add {address}, and give the credentials by {means} or an SSH key.",
            code="url-has-credentials",
        )
    folder = address.folder
    if folder and Path(folder).resolve().is_relative_to(Path(library_home()).resolve()):
        raise UsageError(f"A {kind} cannot lie inside the library.")
    if os.path.isfile(folder):
        raise ClyError(f"{address} is a file, not a folder.", code="remote-foreign")
    return address.full


def _refuse_undecodable(remote: Remote) -> None:
    for text in (remote.url, remote.key, remote.endpoint, remote.region, *remote.recipients):
        if well_formed(text) != text:
            shown = os.fsencode(text).decode(errors="backslashreplace")
            raise UsageError(
                f"{shown} is not valid UTF-8, so the config file cannot hold it.",
                hint="Rename it, or give a link to it whose own path is UTF-8.",
            )


def _merged(kind: Kind, name: str, old: Remote | None, wanted: Remote) -> Remote:
    old = old or Remote(url=wanted.url)
    if Address(old.url).full != wanted.url:
        hint = f"Choose another name, or first run `cly {kind} remove {name}`."
        raise ClyError(f"The {kind} {name} exists already.", hint=hint, code="remote-exists")
    return Remote(
        url=wanted.url,
        endpoint=_checked_endpoint(wanted.endpoint) or old.endpoint,
        region=wanted.region or old.region,
        key=absolute(wanted.key) if wanted.key else old.key,
        recipients=(*old.recipients, *wanted.recipients),
        bundles_only=wanted.bundles_only or old.bundles_only,
        allow_public=wanted.allow_public or old.allow_public,
    )


def _checked_endpoint(endpoint: str) -> str:
    if endpoint and (not re.match("https?://", endpoint) or Address(endpoint).has_credentials):
        raise UsageError("An endpoint is http(s)://HOST[:PORT], without credentials.")
    return endpoint
