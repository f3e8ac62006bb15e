"""Carry out `cly restore`, which puts a bundled or archived session into its agent's store."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from cly.cli import options
from cly.cli.app import explain
from cly.cli.commands.bundles import Key, Store, required
from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count, one_line, short_path

if TYPE_CHECKING:
    from cly.restore.transplant.restoring import Outcome
    from cly.store.library import Library

_SHOWN_PATHS = 5
_EXPLANATIONS = {
    "behind": "the local copy gains what it lacked",
    "equal": "the local copy has all of it",
    "ahead": "the local copy is longer",
    "diverged": "the local copy has gone another way",
    "open": "a running agent has it open",
}


def restore(
    name: Annotated[
        str | None,
        typer.Argument(metavar="REF|ID", help="A bundle's ref, or an archived session's id."),
    ] = None,
    store: Store = None,
    into: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            callback=options.not_empty,
            help="Where to resume. Default: here for a bundle, its own directory for an ID.",
        ),
    ] = None,
    new_id: Annotated[
        bool, typer.Option("--new-id", help="Restore it as a new session, beside any local copy.")
    ] = False,
    map_dir: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Also rewrite this path of the origin. Repeatable."),
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="COMMIT", help="Its state in this commit of the library.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID",
            callback=options.not_empty,
            help="Only this session of the bundle. Repeatable.",
        ),
    ] = None,
    key: Key = None,
    dry_run: options.DryRun = False,
) -> Reply:
    """Write a saved or archived session into its agent's store, and print how to resume it.

    \b
    cly restore 10482276de74 --store s3://my-bucket/sessions --into ~/code/api
    cly restore 71e9 --at HEAD~3 --new-id
    """
    from cly.restore.transplant.commands import resume_line
    from cly.restore.transplant.delivery import RestoreRequest, deliver

    request = RestoreRequest(
        required(name), store, key, at, only or (), into, map_dir or (), new_id, dry_run, _capture
    )
    done = deliver(request)
    sessions = [
        msgspec.structs.asdict(outcome) | {"resume_command": resume_line(outcome)}
        for outcome in done.outcomes
    ]
    payload = {"ref": done.ref, "dry_run": dry_run, "sessions": sessions}
    text = (line for each in done.outcomes for line in _text(each, resume_line(each), dry_run))
    return Reply(payload, text, explain(done.failure) if done.failure else None)


def _capture(library: "Library") -> None:
    from cly.cli.refresh import refresh

    refresh(library)


def _text(outcome: "Outcome", command: str, dry_run: bool) -> Iterator[Line]:
    verb = "would restore" if dry_run and outcome.status == "restored" else outcome.status
    why = outcome.status != "failed" and _EXPLANATIONS.get(outcome.local_copy)
    name = Styled(f"{outcome.agent}:{outcome.session_id}", "cyan")
    yield [f"{verb} ", name, f" {one_line(outcome.title, 50)}", f" ({why})" if why else ""]
    yield from (Styled(f"  {warning}", "yellow") for warning in outcome.warnings)
    if outcome.status in ("refused", "failed"):
        return
    yield Styled(f"  {short_path(outcome.path)}", "dim")
    if paths := outcome.residual_origin_paths:
        yield Styled(f"  {count(len(paths), 'path')} of the origin left as they were:", "yellow")
        yield from (f"    {path}" for path in paths[:_SHOWN_PATHS])
        yield from ["    …"] if paths[_SHOWN_PATHS:] else []
    if outcome.left_out:
        yield Styled(f"  no transcript, so left out: {', '.join(outcome.left_out)}", "yellow")
    if not os.path.isdir(outcome.directory):
        yield Styled(f"  {outcome.directory} does not exist; --into chooses another.", "yellow")
    yield command
