"""Carry out `cly embed`."""

import math
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.interaction import progress_bar
from cly.cli.output import Reply
from cly.cli.refresh import refresh
from cly.cli.text import count
from cly.ingest.searching.meaning.embedding import embed_more
from cly.store.library import Library


def embed(
    seconds: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Stop after about N seconds.")
    ] = None,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Prepare search by meaning: fetch the configured model, and embed what is new.

    \b
    cly embed
    cly embed --seconds 60
    """
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        with progress_bar("Embedding") as progress:
            done = embed_more(library, math.inf if seconds is None else seconds, progress)
    rest = f"{done.waiting:,} to go" if done.waiting else "nothing is left"
    return Reply(done._asdict(), [f"Embedded {count(done.added, 'message')}; {rest}."])
