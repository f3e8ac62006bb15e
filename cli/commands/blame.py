"""Carry out `cly blame`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.indexing import all_indexed
from cly.cli.output import Reply
from cly.cli.refresh import refresh
from cly.cli.text import Line, Styled, local_time, one_line
from cly.ingest.attribution.blame import Author, BlamedLine, blame, read_target, runs
from cly.store.shares.libraries import Libraries

_PROMPT_LETTERS = 100


def blame_file(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE[:LINE[-LINE]]",
            callback=options.not_empty,
            help="A file, or some of its lines.",
        ),
    ],
    owner: options.Owner = None,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Show the session that wrote each line of a file, and the prompt that led to it.

    \b
    cly blame src/pool.py
    cly blame src/pool.py:40-60
    """
    target = read_target(file)
    which = options.session_filter(None, None, None, None, owner=owner)
    with Libraries.open() as libraries:
        refresh(libraries.mine, skip=no_refresh)
        with all_indexed(libraries.holding(which)) as (first, *others):
            lines = blame(first, target, which, *others)
        entries = {author.entry.folder: author.entry for line in lines for author in line.authors}
        names = dict(zip(entries, libraries.short_names(entries.values()), strict=True))
    described = [
        {"line": line.number, "commit": line.commit, "sessions": [*map(_describe, line.authors)]}
        for line in lines
    ]
    return Reply({"file": str(target.path), "lines": described}, _text(lines, names), paged=True)


def _describe(author: Author) -> dict[str, object]:
    session = author.entry.session
    return {
        "agent": session.agent,
        "session_id": session.session_id,
        "name": author.entry.name,
        "owner": session.owner,
        "position": author.position,
    }


def _text(lines: list[BlamedLine], names: dict[str, str]) -> Iterator[Line]:
    if not lines:
        yield "The file is empty."
    width = len(str(lines[-1].number)) if lines else 0
    for run in runs(lines):
        commit = Styled(run[0].commit[:8] if run[0].commit else "not committed", "yellow")
        if run[0].authors:
            author = run[0].authors[0]
            prompt, session = author.prompt, author.entry.session
            when = local_time(prompt.time if prompt else session.updated)
            way = f"cly show {names[author.entry.folder]} --from {author.position}"
            who = "  ".join(filter(None, [session.owner, session.agent, when]))
            yield [commit, Styled(f"  {who}  ", "dim"), Styled(way, "cyan")]
            said = one_line(prompt.content if prompt else session.title, _PROMPT_LETTERS)
            yield Styled(f"> {said}", "green")
        else:
            yield [commit, Styled("  no session", "dim")]
        for line in run:
            yield [Styled(f"  {line.number:>{width}}  ", "dim"), line.text]
