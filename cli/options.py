"""Define options that several commands share, and the filter that they add up to."""

import math
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from msgspec.structs import replace

from cly.cli.argument_checks import no_effect
from cly.cli.output import warn
from cly.store.errors import UsageError
from cly.store.filters import Filter

if TYPE_CHECKING:
    from cly.store.remotes.settings import Remote

T = TypeVar("T")


def not_empty(value: T) -> T:
    """Refuse an empty value: an unset shell variable must not mean "everything" or "here"."""
    if value == "" or (isinstance(value, list | tuple) and "" in value):
        raise typer.BadParameter("it is empty.")
    return value


def a_number(value: float) -> float:
    """NaN passes every check of a range."""
    if math.isnan(value):
        raise typer.BadParameter("it is not a number.")
    return value


Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", "--engine", metavar="NAME", help="Only this agent. Repeatable."),
]
Branch = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only sessions that were on this branch.")
]
Directory = Annotated[
    str | None,
    typer.Option(
        "--dir",
        metavar="PATH",
        callback=not_empty,
        help="Only sessions in or below this folder, in any clone of its repository.",
    ),
]
Tags = Annotated[
    list[str] | None,
    typer.Option(
        "--tag",
        metavar="NAME",
        callback=not_empty,
        help="Only sessions with this tag. Repeat it to require several.",
    ),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Only sessions active since a date, or an age such as 3d."),
]
Owner = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        callback=not_empty,
        help="Only the sessions of `me`, of `others` in your shares, or of one teammate.",
    ),
]
Url = Annotated[str, typer.Argument(metavar="URL", help="A folder, a git repository or a URL.")]
Encrypt = Annotated[
    bool, typer.Option("--encrypt", help="Encrypt with age. Makes a key if none is given.")
]
AgeKey = Annotated[
    str | None,
    typer.Option("--key", "--identity", metavar="FILE", help="Encrypt with this age key."),
]
Recipients = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY", help="Also encrypt to this public key. Repeatable."),
]
Endpoint = Annotated[str, typer.Option(metavar="URL", help="An S3 look-alike's address.")]
Region = Annotated[str, typer.Option(metavar="NAME", help="The S3 region.")]
AllowPublic = Annotated[
    bool, typer.Option("--allow-public", help="Push plain text to a git host that anyone can read.")
]
NoRefresh = Annotated[bool, typer.Option("--no-refresh", help="Do not capture what is new first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done; change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
SessionName = Annotated[
    str, typer.Argument(metavar="ID", help="Any unique start of a session's id, or AGENT:ID.")
]


def place(
    url: str,
    encrypt: bool,
    key: str | None,
    recipients: list[str] | None,
    endpoint: str,
    region: str,
    allow_public: bool,
) -> "Remote":
    """Return the place that the options of `remote add` or `share add` describe."""
    from cly.store.remotes.address import Address
    from cly.store.remotes.settings import Remote

    if key == "" and not (encrypt or recipients):
        hint = "Name the key's file, or pass --encrypt for a new key."
        raise UsageError("With an empty --key, the remote would not be encrypted.", hint=hint)
    address = Address.recognised(url)
    if address.scheme not in ("s3", "s3a"):
        no_effect("--endpoint", "--region", where="on a remote that is not s3://")
    if not address.is_git:
        no_effect("--allow-public", where="on a remote that is no git repository")
    readers = tuple(recipients or ())
    return Remote(url, endpoint, region, key or "", readers, allow_public=allow_public)


def cutoff(since: str | None) -> str | None:
    if since is None:
        return None
    from cly.store.system.times import parse_since

    return parse_since(since)


def session_filter(
    agents: list[str] | None,
    branch: str | None,
    directory: str | None,
    since: str | None,
    tags: list[str] | None = None,
    owner: str | None = None,
) -> Filter:
    names = _agent_names(agents) if agents else ()
    which = Filter(agents=names, branch=branch, since=cutoff(since), tags=tuple(tags or ()))
    if owner:
        which = replace(which, owner=owner.strip().lower())
    if not directory:
        return which
    from cly.store.projects.scope import in_folder

    return in_folder(directory, which)


def _agent_names(given: list[str]) -> tuple[str, ...]:
    """Normalise the names. An import may name any agent, so one with no reader is accepted."""
    from cly.ingest.agents.catalog import canonical_agent
    from cly.ingest.agents.registry import agents
    from cly.store.library import Library

    names = tuple(map(canonical_agent, given))
    for name in names:
        if name and name not in agents():
            with Library.open() as library:
                if not library.catalog.count(Filter(agents=(name,), unlisted=True)):
                    warn(f"--agent: cly knows no agent {name!r}; see `cly document status`.")
    # An import keeps some aliases as the names of its sessions' agent.
    return tuple(dict.fromkeys([*names, *(name.strip().lower() for name in given)]))
