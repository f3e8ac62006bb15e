"""`remote add`, `list` and `remove`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli.argument_checks import no_effect
from cly.cli.output import Reply
from cly.cli.text import Line, count, labelled, local_time, short_path, table
from cly.store.errors import UsageError

if TYPE_CHECKING:
    from cly.store.remotes.settings import Remote
    from cly.store.sync.configure import Added

Name = Annotated[str, typer.Argument(metavar="NAME")]


def add(
    name: Name,
    url: Annotated[str, typer.Argument(metavar="URL", help="A folder, or any fsspec URL.")],
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="Encrypt with age. Makes a key if none is given.")
    ] = False,
    key: Annotated[
        str | None,
        typer.Option("--key", "--identity", metavar="FILE", help="Encrypt with this age key."),
    ] = None,
    recipient: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Also encrypt to this public key. Repeatable."),
    ] = None,
    endpoint: Annotated[str, typer.Option(metavar="URL", help="An S3 look-alike's address.")] = "",
    region: Annotated[str, typer.Option(metavar="NAME", help="The S3 region.")] = "",
) -> Reply:
    """Name a place to sync with. Credentials come from the environment and are never stored.

    \b
    cly remote add dropbox ~/Dropbox/cly
    cly remote add team s3://bucket/cly --encrypt
    cly remote add nas sftp://me@nas/~/cly --key ~/cly.key
    """
    from cly.store.remotes.address import Address
    from cly.store.remotes.settings import Remote
    from cly.store.sync.configure import add_remote

    if key == "" and not (encrypt or recipient):
        hint = "Name the key's file, or pass --encrypt for a new key."
        raise UsageError("With an empty --key, the remote would not be encrypted.", hint=hint)
    if Address(url).scheme not in ("s3", "s3a"):
        no_effect("--endpoint", "--region", where="on a remote that is not s3://")
    wanted = Remote(url, endpoint, region, key or "", tuple(recipient or ()))
    added = add_remote(name, wanted, encrypt=encrypt)
    found = {"devices": added.devices, "key_created": added.is_key_new, "warning": added.warning}
    return Reply(_describe(name, added.remote) | found, _added(name, added))


def list_remotes() -> Reply:
    """Show the remotes, without contacting any.

    \b
    cly remote list
    """
    from cly.store.remotes.settings import configured_remotes

    remotes = [_describe(name, remote) for name, remote in configured_remotes().items()]
    rows = [
        [
            str(each["name"]),
            short_path(str(each["url"])),
            "yes" if each["encrypted"] else "no",
            local_time(str(each["synced"] or "")),
        ]
        for each in remotes
    ]
    nothing = ["No remote is configured. Add one: cly remote add NAME URL"]
    text = table(["name", "url", "encrypted", "synced"], rows) if rows else nothing
    return Reply({"remotes": remotes}, text)


def remove(name: Name) -> Reply:
    """Stop syncing with a remote. Its files and its key are left where they are.

    \b
    cly remote remove nas
    """
    from cly.store.sync.configure import remove_remote

    described = _describe(name, remove_remote(name))
    left = "The files there" + (f" and the key {described['key']}" if described["key"] else "")
    return Reply(described, [f"Removed {name}. {left} were left alone."])


def _describe(name: str, remote: "Remote") -> dict[str, object]:
    from cly.store.remotes.address import Address
    from cly.store.sync.memory import recall

    return {
        "name": name,
        "url": str(Address(remote.url)),
        "encrypted": bool(remote.key or remote.recipients),
        "key": remote.key or None,
        "recipients": remote.recipients,
        "synced": recall(remote).synced,
    }


def _added(name: str, added: "Added") -> Iterator[Line]:
    remote = added.remote
    found = f" It has the history of {count(added.devices, 'device')}." if added.devices else ""
    found = " It is empty." if added.devices == 0 else found
    yield f"Added {name}: {short_path(remote.url)}.{found}"
    if added.warning:
        yield labelled("warning", "yellow", f"{added.warning.error} {added.warning.hint}")
    if remote.key:
        yield f"{'A new' if added.is_key_new else 'The'} key is in {short_path(remote.key)}."
        yield labelled("keep it", "yellow", "copy that file to a safe place off this machine.")
        yield "Without the key nobody can read the remote, and it cannot be made again."
        yield from ["Encrypted to:", *(f"  {each}" for each in remote.recipients)]
    yield "Next: cly sync"
