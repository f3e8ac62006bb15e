"""Carry out `share add`, `list`, `remove`, `withhold`, `allow` and `trust`."""

import os
from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from cly.cli import options
from cly.cli.exchanges import describe_all, first_failure
from cly.cli.interaction import confirm, is_interactive
from cly.cli.output import Reply, tell
from cly.cli.refresh import refresh
from cly.cli.sessions import describe
from cly.cli.text import Line, count, labelled, local_time, one_line, short_path, table
from cly.ingest.sharing import exchange
from cly.ingest.sharing.selection import Selection
from cly.store.errors import ClyError, UsageError
from cly.store.labelling import set_tags
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.remotes.address import Address
from cly.store.remotes.encryption import Keys
from cly.store.shares import joining
from cly.store.shares.memory import recall, recall_sent
from cly.store.shares.parts import fingerprint
from cly.store.shares.report import HeldBack
from cly.store.shares.settings import Share, configured_shares
from cly.store.shares.tags import ALLOWED, WITHHELD

Name = Annotated[str, typer.Argument(metavar="NAME")]
Sessions = Annotated[list[str], typer.Argument(metavar="ID...", help="Any unique start of an id.")]

_SHOWN_SESSIONS = 15


class _Preview(msgspec.Struct):
    sessions: list[Entry]
    withheld: int
    held_back: list[HeldBack]
    other_origins: list[str]


def add(
    name: Name,
    url: options.Url,
    encrypt: options.Encrypt = False,
    key: options.AgeKey = None,
    recipient: options.Recipients = None,
    since: options.Since = None,
    prose_only: Annotated[
        bool | None,
        typer.Option(
            "--prose-only/--with-tools",
            help="Share what was said, without tool calls and their output. Default: with them.",
        ),
    ] = None,
    member: Annotated[
        str | None,
        typer.Option("--as", metavar="NAME", help="Your name there. Default: git's user.name."),
    ] = None,
    take_over: Annotated[
        bool,
        typer.Option("--take-over", help="Replace the part of a machine of yours that is gone."),
    ] = False,
    endpoint: options.Endpoint = "",
    region: options.Region = "",
    allow_public: options.AllowPublic = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Share this repository's sessions with a team, and read theirs.

    \b
    cly share add team git@github.com:acme/api-sessions.git
    cly share add team s3://bucket/api --encrypt --since 2026-03-01
    cly share add team /mnt/team/api --prose-only --dry-run
    """
    place = options.place(url, encrypt, key, recipient, endpoint, region, allow_public)
    if take_over and not member:
        raise UsageError("--take-over needs the name to take.", hint="Give it with --as.")
    request = joining.Request(
        remote=place,
        encrypt=encrypt,
        member=member,
        take_over=take_over,
        since=options.cutoff(since),
        prose_only=prose_only,
    )
    plan = joining.plan_joining(name, request)
    preview = _preview(plan.share)
    shown = list(_would_share(plan, preview))
    found = {
        "dry_run": dry_run,
        "key_created": plan.is_key_new and not dry_run,
        "sessions": [*map(describe, preview.sessions)],
        "held_back": preview.held_back,
    }
    if dry_run:
        return Reply(_describe(name, plan.share) | found, shown)
    asks = is_interactive() and not yes
    if asks:
        tell(*shown)
    what = f"{count(len(preview.sessions), 'session')} of {plan.share.project}, and every later one"
    try:
        confirm(f"Share {what}?", word="yes", yes=yes)
    except ClyError as error:
        if not asks:
            return Reply(_describe(name, plan.share) | found, shown, error)
        raise
    share = exchange.join(plan)
    return Reply(_describe(name, share) | found, [*([] if asks else shown), *_added(name, share)])


def list_shares() -> Reply:
    """Show the shares, their members and what is held back, without contacting any.

    \b
    cly share list
    """
    shares = configured_shares()
    text = [line for name, share in shares.items() for line in _listed(name, share)]
    nothing: list[Line] = ["No share is configured. In a repository: cly share add NAME URL"]
    return Reply({"shares": [_describe(*each) for each in shares.items()]}, text or nothing)


def remove(
    name: Name,
    keep_mine: Annotated[
        bool,
        typer.Option("--keep-mine", help="Leave your sessions there, out of reach of `cly erase`."),
    ] = False,
) -> Reply:
    """Leave a share: withdraw your sessions from it, and drop the teammates' from this machine.

    \b
    cly share remove team
    """
    report = exchange.leave(name, withdraw=not keep_mine)
    mine = (
        "Your sessions stay there"
        if keep_mine
        else f"Withdrew {count(report.withdrawn, 'session')}"
    )
    warnings = (labelled("warning", "yellow", f"{w.error} {w.hint}") for w in report.warnings)
    return Reply(msgspec.structs.asdict(report), [f"Removed {name}. {mine}.", *warnings])


def withhold(names: Sessions) -> Reply:
    """Keep sessions out of every share, and withdraw them where they are shared already.

    \b
    cly share withhold 71e9
    """
    with Library.open() as library:
        entries = _retagged(library, names, WITHHELD, ALLOWED)
        reports = exchange.retract(library, configured_shares())
    failure = first_failure(reports)
    failure = failure and ClyError(
        f"It is withheld, but may still be in a share. {failure.message}",
        hint=f"{failure.hint} The next `cly sync` completes it.".strip(),
        code=failure.code,
    )
    text = [*(f"Withheld {entry.name}." for entry in entries), *describe_all([], reports)]
    return Reply({"sessions": [*map(describe, entries)], "shares": reports}, text, failure)


def allow(names: Sessions) -> Reply:
    """Let the share of their project have sessions that you withheld, or that cly held back.

    \b
    cly share allow 71e9
    """
    with Library.open() as library:
        entries = _retagged(library, names, ALLOWED, WITHHELD)
    text = [*(f"Allowed {entry.name}." for entry in entries), "Next: cly sync"]
    return Reply({"sessions": [*map(describe, entries)]}, text)


def trust(name: Name, member: Annotated[str, typer.Argument(metavar="MEMBER")]) -> Reply:
    """Accept a teammate's new key, which a sync has reported.

    \b
    cly share trust team MEMBER
    """
    key = fingerprint(joining.trust(name, member))
    text = [f"The key of {member} is now {key}.", "Next: cly sync"]
    return Reply({"share": name, "member": member, "fingerprint": key}, text)


def _retagged(library: Library, names: list[str], tag: str, opposite: str) -> list[Entry]:
    refresh(library)
    entries = [library.find(name) for name in names]
    for entry in entries:
        set_tags(library, entry.session, [tag])
        set_tags(library, entry.session, [opposite], removed=True)
    return [library.find(entry.name) for entry in entries]


def _preview(share: Share) -> _Preview:
    with Library.open() as library:
        refresh(library)
        selection = Selection(library, share)
        causes = [(entry, selection.objection(entry)) for entry in selection.chosen]
    return _Preview(
        [entry for entry, cause in causes if not cause],
        len(selection.withheld),
        [*selection.forks, *(HeldBack(entry.name, cause) for entry, cause in causes if cause)],
        sorted(selection.other_origins()),
    )


def _would_share(plan: joining.Joining, preview: _Preview) -> Iterator[Line]:
    share, sessions = plan.share, preview.sessions
    manner = "encrypted" if share.is_encrypted else "not encrypted"
    where = f"{short_path(str(Address(share.url)))} ({manner}, {count(plan.teammates, 'teammate')})"
    yield f"{where} gets {count(len(sessions), 'session')} of {share.project}, and every later one."
    rows = (
        [each.name[:24], local_time(each.session.updated), one_line(each.session.title, 60)]
        for each in sessions[:_SHOWN_SESSIONS]
    )
    yield from table(["session", "updated", "title"], rows) if sessions else []
    if older := sessions[_SHOWN_SESSIONS:]:
        yield f"…and {len(older):,} older; `cly list` shows them."
    content = "what was said" if share.prose_only else "what was said, tool calls and their output"
    yield f"The team sees {content}, your directories and your machine's name."
    yield f"Your name there is {share.member}."
    if preview.withheld:
        yield f"Withheld or excluded: {count(preview.withheld, 'session')}."
    for each in preview.held_back:
        yield labelled("held back", "yellow", f"{each.session}: {each.cause}")
    for origin in preview.other_origins:
        yield f"Sessions in clones of {origin} stay out. To add them, run this command in one."
    yield from ["Also readable with:"] if share.recipients else []
    yield from (f"  {each}" for each in share.recipients)


def _added(name: str, share: Share) -> Iterator[Line]:
    yield f"Added {name}. `cly share withhold ID` keeps a session out."
    if share.key:
        yield f"Your key is in {short_path(share.key)}. Teammates who have another one run:"
        own = Keys(key_file=share.key).recipients[0]
        yield f"  cly share add {name} {Address(share.url)} --recipient '{own}'"
    yield "Next: cly sync"


def _describe(name: str, share: Share) -> dict[str, object]:
    memory = recall(share)
    members = [
        {"name": member, "fingerprint": fingerprint(known.key), "sessions": known.sessions}
        for member, known in sorted(memory.members.items())
    ]
    return {
        "name": name,
        "url": str(Address(share.url)),
        "project": share.project,
        "member": share.member,
        "since": share.since,
        "prose_only": share.prose_only,
        "encrypted": share.is_encrypted,
        "key": share.key or None,
        "public_key": _public_key(share),
        "recipients": share.recipients,
        "synced": memory.synced,
        "members": members,
        "held_back": _held_back(share),
    }


def _public_key(share: Share) -> str | None:
    return Keys(key_file=share.key).recipients[0] if os.path.isfile(share.key) else None


def _held_back(share: Share) -> list[HeldBack]:
    return [sent.held_back for sent in recall_sent(share).values() if sent.held_back]


def _listed(name: str, share: Share) -> Iterator[Line]:
    memory = recall(share)
    facts = [share.project, short_path(str(Address(share.url)))]
    facts += ["encrypted"] * share.is_encrypted + ["prose only"] * share.prose_only
    facts += [f"since {local_time(share.cutoff)}"] if share.since else []
    facts += [f"synced {local_time(memory.synced)}" if memory.synced else "never synced"]
    yield f"{name}: {', '.join(facts)}"
    rows = (
        [
            f"{member} (you)" if member == share.member else member,
            f"{m.sessions:,}",
            fingerprint(m.key),
        ]
        for member, m in sorted(memory.members.items())
    )
    yield from table(["member", "sessions", "signing key"], rows)
    if public_key := _public_key(share):
        yield f"Teammates encrypt to you with --recipient '{public_key}'"
    for each in _held_back(share):
        yield labelled("held back", "yellow", f"{each.session}: {each.cause}")
    if memory.problem:
        yield labelled("error", "red", memory.problem)
