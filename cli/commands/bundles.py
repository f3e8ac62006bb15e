"""Carry out `save`, `delete`, `reindex` and `list --remote`, on the bundles in a store."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from cly.cli import options
from cly.cli.output import Reply, warn
from cly.cli.text import Line, Span, Styled, count, local_time, one_line, size, table
from cly.store.errors import ClyError, UsageError
from cly.store.filters import Filter, place_of

if TYPE_CHECKING:
    from cly.store.bundles.index import Summary
    from cly.store.bundles.shelf import Shelf
    from cly.store.model import Session

Store = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="A folder, a URL or a remote's name. Default: CLY_STORE, else a local folder.",
    ),
]
Key = Annotated[
    str | None, typer.Option(metavar="FILE", help="An age or SSH key that opens encrypted bundles.")
]


def save(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Default: the sessions of this repository."),
    ] = None,
    branch: options.Branch = None,
    store: Store = None,
    agent: options.Agents = None,
    directory: options.Directory = None,
    since: options.Since = None,
    tag: options.Tags = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Look in every directory.")] = False,
    encrypt: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RECIPIENT", help="Encrypt to this age or SSH public key. Repeatable."
        ),
    ] = None,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Pack sessions, redacted, into one bundle that `cly show` and `cly restore` take anywhere.

    \b
    cly save 71e9
    cly save --branch feature/checkout --store s3://my-bucket/sessions
    """
    from cly.cli.interaction import progress_bar
    from cly.restore.transplant.packing import pack
    from cly.restore.transplant.selection import capture_first, select_for_save
    from cly.store.bundles.shelf import Shelf
    from cly.store.bundles.spool import Spool
    from cly.store.library import Library

    which = options.session_filter(agent, branch, directory, since, tag)
    with Shelf.open(store, recipients=encrypt or ()) as shelf, Library.open() as library:
        with progress_bar("Capturing") as progress:
            problems = [] if no_refresh else capture_first(library, ids or (), progress)
        if problems:
            warn(f"{count(len(problems), 'source')} could not be captured: {problems[0]}")
        chosen = select_for_save(library, ids or (), which, everywhere=everywhere)
        for name in chosen.unmatched:
            warn(f"{name} is left out: it does not match the other options.")
        with Spool() as spool:
            bundle = pack(library, chosen.entries, spool, shelf.recipients)
            put = shelf.put(bundle)
    sessions = bundle.manifest.sessions
    commands = {verb: _for_receiver(verb, put.ref, shelf) for verb in ("show", "restore")}
    payload = {
        "ref": put.ref,
        "bytes": put.size,
        "redacted": sum(map(_secrets_in, sessions)),
        "store": shelf.url,
        "encrypted": bool(shelf.recipients),
        "sessions": [_packed(session) for session in sessions],
        "indexed": put.indexed,
        "commands": commands,
        "passed_over": [{"name": name, "cause": why} for name, why in chosen.passed_over.items()],
    }
    text: list[Line] = [_packed_line(session) for session in sessions]
    text += [f"passed over {name}: {why}" for name, why in chosen.passed_over.items()]
    text += [f"{size(put.size)} in {shelf.url}"]
    text += [f"To read it:    {commands['show']}", f"To resume it:  {commands['restore']}"]
    return Reply(payload, [*text, ["ref ", Styled(put.ref, "cyan")]])


def _for_receiver(verb: str, ref: str, shelf: "Shelf") -> str:
    """Return a command that works on a machine where the store is no configured remote."""
    from cly.restore.transplant.commands import command_line

    settings = {"CLY_S3_ENDPOINT": shelf.remote.endpoint, "CLY_S3_REGION": shelf.remote.region}
    words = [
        "cly",
        verb,
        ref,
        "--store",
        shelf.url,
        *["--key", "KEY_FILE"] * bool(shelf.recipients),
    ]
    return command_line(words, {name: value for name, value in settings.items() if value})


def delete(
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help="Or a unique start of it.")
    ] = None,
    store: Store = None,
    dry_run: options.DryRun = False,
) -> Reply:
    """Delete a bundle and its index entries from a store. The library is not touched.

    \b
    cly delete 10482276de74 --store s3://my-bucket/sessions
    """
    from cly.store.bundles.shelf import Shelf

    name = required(ref)
    with Shelf.open(store) as shelf:
        whole = shelf.resolve(name)
        removed = shelf.delete(whole, dry_run=dry_run)
    verb = "Would delete" if dry_run else "Deleted"
    payload = {"ref": whole, "store": shelf.url, "removed": removed, "dry_run": dry_run}
    return Reply(payload, [f"{verb} {whole} from {shelf.url}."])


def reindex(store: Store = None, key: Key = None, dry_run: options.DryRun = False) -> Reply:
    """Rebuild a store's index from its bundles, as after an interrupted save.

    \b
    cly reindex --store s3://my-bucket/sessions
    """
    from cly.store.bundles.shelf import Shelf

    with Shelf.open(store, key=key) as shelf:
        done = shelf.reindex(dry_run=dry_run)
    would = "would be " if dry_run else ""
    text = [f"{ref}: {cause}" for ref, cause in (done.unreadable | done.skipped).items()]
    text.append(
        f"{count(done.bundles, 'bundle')} in {shelf.url}. Index entries:"
        f" {len(done.written):,} {would}written, {len(done.removed):,} {would}removed."
    )
    failure = ClyError(
        f"{count(len(done.unreadable), 'bundle')} cannot be read; the others are indexed.",
        hint="Remove each with `cly delete REF`, or save it again.",
        code="bundle-unreadable",
    )
    payload = {"store": shelf.url, **msgspec.structs.asdict(done), "dry_run": dry_run}
    return Reply(payload, text, failure if done.unreadable else None)


def list_remote(
    store: str | None, which: Filter, limit: int | None, *, every_branch: bool
) -> Reply:
    """Return the saved sessions of one branch: by default the one checked out here, else of all."""
    from cly.store.bundles.shelf import Shelf
    from cly.store.projects.worktrees import current_branch

    branch = which.branch
    if branch is None and not every_branch:
        branch = current_branch(Path.cwd())
    with Shelf.open(store) as shelf:
        listing = shelf.sessions(branch)
    if listing.damaged:
        warn(f"{count(listing.damaged, 'index file')} cannot be read; run `cly reindex`.")
    if listing.locked:
        warn(
            f"{count(listing.locked, 'encrypted bundle')} not shown; set CLY_KEY to the key's file."
        )
    matches = [(ref, each) for ref, each in listing.sessions if _matches(each, which)]
    shown = matches[:limit]
    payload = {
        "store": shelf.url,
        "branch": branch,
        "sessions": [{"ref": ref, **msgspec.structs.asdict(each)} for ref, each in shown],
        "total": len(matches),
        "damaged": listing.damaged,
        "locked": listing.locked,
    }
    if matches:
        return Reply(payload, _listing(shown, len(matches)))
    nothing = "Nothing that matches" if listing.sessions else "Nothing"
    scope = f" for branch {branch}. --all lists every branch" if branch else ""
    return Reply(payload, [f"{nothing} is saved in {shelf.url}{scope}."])


def required(ref: str | None) -> str:
    if not ref or not ref.strip():
        hint = "`cly save` prints one, and `cly list --remote --all` shows a store's."
        raise UsageError("No ref was given.", hint=hint, code="missing-ref")
    return ref


def _secrets_in(session: "Session") -> int:
    return sum(n for kind, n in session.redactions.items() if kind != "signed-reasoning")


def _packed(session: "Session") -> dict[str, object]:
    keys = ("agent", "session_id", "title", "directory", "branch", "message_count", "redactions")
    return {key: getattr(session, key) for key in keys}


def _packed_line(session: "Session") -> Line:
    branch = f" [{session.branch}]" if session.branch else ""
    secrets = f" (redacted {count(n, 'secret')})" if (n := _secrets_in(session)) else ""
    name = Styled(f"{session.agent}:{session.session_id}", "cyan")
    return ["packed ", name, f"{branch} {one_line(session.title, 50)}{secrets}"]


def _matches(saved: "Summary", which: Filter) -> bool:
    """Return whether a saved session passes the filter.

    The directory is the one where the session ran, on whichever machine.
    """
    place = place_of(saved.directory) if saved.directory else ""
    return (
        (not which.agents or saved.agent in which.agents)
        and (saved.updated or "") >= (which.since or "")
        and (not which.directories or place.startswith(tuple(map(place_of, which.directories))))
    )


def _listing(sessions: list[tuple[str, "Summary"]], total: int) -> Iterator[Line]:
    rows: list[list[Span]] = [
        [
            Styled(ref[:12], "cyan"),
            one_line(each.agent, 12),
            each.session_id[:13],
            local_time(each.updated),
            one_line(each.branch or "-", 30),
            one_line(each.host or "-", 20),
            one_line(each.title, 60),
        ]
        for ref, each in sessions
    ]
    yield from table(["REF", "AGENT", "SESSION", "UPDATED", "BRANCH", "FROM", "TITLE"], rows)
    if total > len(sessions):
        yield Styled(f"…and {total - len(sessions):,} older; use a larger --limit.", "dim")
