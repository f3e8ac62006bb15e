"""Carry out `remote add`, `list` and `remove`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from cly.cli import options
from cly.cli.output import Reply, tell
from cly.cli.text import Line, count, labelled, local_time, one_line, short_path, table
from cly.store.errors import ClyError

if TYPE_CHECKING:
    from cly.store.remotes.settings import Remote
    from cly.store.sync.configure import Addition

Name = Annotated[str, typer.Argument(metavar="NAME")]

_SHOWN_PROJECTS = 6


class _Holdings(msgspec.Struct):
    sessions: int
    projects: list[str]  # the one with the most sessions first


def add(
    name: Name,
    url: options.Url,
    encrypt: options.Encrypt = False,
    key: options.AgeKey = None,
    recipient: options.Recipients = None,
    endpoint: options.Endpoint = "",
    region: options.Region = "",
    bundles_only: Annotated[
        bool, typer.Option("--bundles-only", help="Never sync with it; it is for `cly save`.")
    ] = False,
    allow_public: options.AllowPublic = False,
    yes: options.Yes = False,
) -> Reply:
    """Name a place that receives your whole library. Credentials are never stored.

    \b
    cly remote add dropbox ~/Dropbox/cly
    cly remote add backup s3://bucket/cly --encrypt
    cly remote add github git@github.com:me/history.git
    cly remote add nas sftp://me@nas/~/cly --key ~/cly.key
    cly remote add team s3://bucket/team --bundles-only
    """
    from cly.cli.interaction import confirm, is_interactive
    from cly.store.sync.configure import add_remote, plan_addition

    place = options.place(url, encrypt, key, recipient, endpoint, region, allow_public)
    wanted = msgspec.structs.replace(place, bundles_only=bundles_only)
    plan = plan_addition(name, wanted, encrypt=encrypt)
    asks = plan.begins_syncing and is_interactive() and not yes
    holdings = None if plan.remote.bundles_only else _holdings(capture=asks)
    receives = list(_receives(plan, holdings))
    if asks:
        tell(*receives)
        confirm(f"Add {short_path(plan.remote.url)}?", word="yes", yes=False)
    remote = add_remote(plan)
    found = {"devices": plan.devices, "key_created": plan.is_key_new, "warning": plan.warning}
    payload = _describe(name, remote) | found | {"receives": holdings}
    return Reply(payload, _added(plan, remote, [] if asks else receives))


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
            "never: bundles only"
            if each["bundles_only"]
            else local_time(str(each["synced"] or "")),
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
        "encrypted": remote.is_encrypted,
        "bundles_only": remote.bundles_only,
        "key": remote.key or None,
        "recipients": remote.recipients,
        "synced": recall(remote).synced,
    }


def _holdings(*, capture: bool) -> _Holdings | None:
    """Count what a sync would send. A damaged library needs a remote most, so it stops nothing."""
    import sqlite3

    from cly.cli.refresh import refresh
    from cly.store.library import Library

    try:
        with Library.open() as library:
            refresh(library, skip=not capture)
            tally = library.catalog.tally()
    except (ClyError, OSError, sqlite3.Error):
        return None
    projects = Counter[str]()
    for session, sessions in tally:
        if name := session.project.name if session.project else session.directory:
            projects[name] += sessions
    names = [name for name, _ in projects.most_common()]
    return _Holdings(sum(sessions for _, sessions in tally), names)


def _receives(plan: "Addition", holdings: _Holdings | None) -> Iterator[Line]:
    remote = plan.remote
    manner = "encrypted" if remote.key else "not encrypted"
    if remote.bundles_only:
        yield f"It is never synced. It receives only what you save there, {manner}."
        return
    what = "every session of every project"
    if holdings and holdings.sessions:
        names = [one_line(short_path(name), 40) for name in holdings.projects[:_SHOWN_PROJECTS]]
        names += ["…"] * (len(holdings.projects) > _SHOWN_PROJECTS)
        what = count(holdings.sessions, "session")
        if names:
            what += f" of {count(len(holdings.projects), 'project')} ({', '.join(names)})"
        what += ", and every later one"
    yield f"{plan.name} receives the whole library, {manner}: {what}."
    yield "`cly sync` sends it, as does a collector that syncs."
    yield "For a place that gets only what you `cly save`, add it with --bundles-only."


def _added(plan: "Addition", remote: "Remote", receives: list[Line]) -> Iterator[Line]:
    found = " It is empty." if plan.devices == 0 and not remote.bundles_only else ""
    if plan.has_history:
        whose = f"the history of {count(plan.devices, 'device')}" if plan.devices else "a history"
        found = f" It has {whose}."
    yield f"Added {plan.name}: {short_path(remote.url)}.{found}"
    yield from receives
    if plan.warning:
        yield labelled("warning", "yellow", f"{plan.warning.error} {plan.warning.hint}")
    if remote.key:
        yield f"{'A new' if plan.is_key_new else 'The'} key is in {short_path(remote.key)}."
        yield labelled("keep it", "yellow", "copy that file to a safe place off this machine.")
        yield "Without the key nobody can read the remote, and it cannot be made again."
        yield from ["Encrypted to:", *(f"  {each}" for each in remote.recipients)]
    yield f"Next: cly save ID --store {plan.name}" if remote.bundles_only else "Next: cly sync"
