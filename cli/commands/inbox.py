"""Carry out `cly document inbox`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.capturing import incomplete
from cly.cli.interaction import progress_bar
from cly.cli.output import Reply
from cly.cli.text import Line, local_time, short_path, table
from cly.ingest import capture
from cly.ingest.agents.catalog import canonical_agent
from cly.ingest.agents.registry import agents
from cly.publish.inbox.bundle import Bundle
from cly.publish.inbox.delivery import Delivery, InboxOptions, deliver
from cly.store.filters import Filter
from cly.store.library import Library


def inbox(
    into: Annotated[
        str,
        typer.Option(
            metavar="DIR", callback=options.not_empty, help="The folder that holds inbox/."
        ),
    ],
    agent: options.Agents = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            callback=options.not_empty,
            help="Only what this store or folder holds. Repeatable.",
        ),
    ] = None,
    since: options.Since = None,
    tag: options.Tags = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the entries; write nothing to DIR.")
    ] = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Append a short entry for each new conversation or diary to DIR/inbox/AGENT.md.

    \b
    cly document inbox --into ~/memory --since 1w
    cly document inbox --into ~/memory --agent generic-markdown --source ~/diary
    """
    request = InboxOptions(
        agents=tuple(map(canonical_agent, agent or ())),
        sources=tuple(source or ()),
        since=options.cutoff(since),
        tags=tuple(tag or ()),
        dry_run=dry_run,
    )
    bundle, failure = Bundle(into), None
    with Library.open() as library:
        # An agent that is only ever imported has no store to read.
        stored = tuple(
            name
            for name in request.agents
            if name in agents() or not library.catalog.count(Filter(agents=(name,)))
        )
        if not no_refresh and (stored or not request.agents):
            with progress_bar("Capturing") as progress:
                wanted = capture.Request(agents=stored, sources=request.sources)
                failure = incomplete(capture.capture(library, wanted, progress))
        delivery = deliver(library, bundle, request)
    return Reply(delivery, _text(delivery), failure)


def _text(delivery: Delivery) -> Iterator[Line]:
    verb = "Would add" if delivery.dry_run else "Added"
    number = len(delivery.entries)
    noun = "entry" if number == 1 else "entries"
    yield f"{verb} {number:,} {noun}; skipped {delivery.skipped:,}."
    if delivery.entries:
        rows = [
            [
                item.agent,
                item.session_id,
                local_time(item.date),
                " ".join(["masked"] * item.masked + ["quarantined"] * item.quarantine),
            ]
            for item in delivery.entries
        ]
        yield from table(["agent", "id", "date", ""], rows)
    for file in delivery.files:
        yield f"Inbox: {short_path(str(file))}"
