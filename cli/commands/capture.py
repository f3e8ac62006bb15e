"""Carry out `cly document capture`."""

from typing import Annotated

import typer

from cly.cli import options
from cly.cli.capturing import capture_reply
from cly.cli.output import Reply
from cly.ingest.capture import Request


def capture(
    agent: options.Agents = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            callback=options.not_empty,
            help="Read this store, folder or file instead. Repeatable.",
        ),
    ] = None,
    since: options.Since = None,
    dry_run: options.DryRun = False,
    prose_only: Annotated[
        bool,
        typer.Option("--prose-only", help="Keep no native records; such sessions cannot resume."),
    ] = False,
) -> Reply:
    """Archive what is new in every agent's store.

    `cly capture` and `cly document` are two names for this.

    \b
    cly capture
    cly document
    cly document --agent claude --source /mnt/old-laptop/.claude
    """
    request = Request(
        agents=tuple(agent or ()),
        sources=tuple(source or ()),
        since=options.cutoff(since),
        dry_run=dry_run,
        prose_only=prose_only,
    )
    return capture_reply(request)
