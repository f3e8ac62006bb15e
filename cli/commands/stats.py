"""`cly stats`."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.argument_checks import no_effect
from cly.cli.output import Reply, wants_json
from cly.cli.refresh import indexed, refresh
from cly.cli.text import Line, Span, Styled, count, one_line, short_path, table
from cly.ingest.activity.stats import Stats, Tally, compute_stats
from cly.store.library import Library

_SHOWN_ROWS = 10
_COLUMNS = ("sessions", "messages", "input", "output", "cache read", "cache write", "all tokens")


class Grouping(StrEnum):
    day = "day"
    agent = "agent"
    model = "model"
    project = "project"


def stats(
    by: Annotated[
        Grouping | None, typer.Option(case_sensitive=False, help="Only this table, in full.")
    ] = None,
    agent: options.Agents = None,
    branch: options.Branch = None,
    directory: options.Directory = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Only turns since a date, or an age such as 3d."),
    ] = None,
    tag: options.Tags = None,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Count sessions, messages and tokens by day, agent, model and project.

    \b
    cly stats --since 30d
    cly stats --by model --dir .
    """
    if wants_json():
        no_effect("--by", where="with --json, which has every table in full")
    which = options.session_filter(agent, branch, directory, since, tag)
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        with indexed(library) as activity:
            figures = compute_stats(activity, which)
    return Reply(figures, _text(figures, by))


def _text(figures: Stats, by: Grouping | None) -> Iterator[Line]:
    total = figures.total
    if not figures.by_agent:
        yield "No sessions."
        return
    amounts = {"session": total.sessions, "message": total.messages, "token": total.total_tokens}
    yield Styled(", ".join(count(number, noun) for noun, number in amounts.items()), "bold")
    for grouping in [by] if by else list(Grouping):
        tallies: list[Tally] = getattr(figures, f"by_{grouping}")
        part = slice(-_SHOWN_ROWS, None) if grouping is Grouping.day else slice(_SHOWN_ROWS)
        shown = tallies if by else tallies[part]
        yield ""
        yield from _table(grouping, shown)
        if more := len(tallies) - len(shown):
            yield Styled(f"…and {more:,} more; use --by {grouping}.", "dim")


def _table(grouping: Grouping, tallies: list[Tally]) -> list[Line]:
    figures = [
        (
            *(tally.sessions, tally.messages, tally.input_tokens, tally.output_tokens),
            *(tally.cache_read_tokens, tally.cache_write_tokens, tally.total_tokens),
        )
        for tally in tallies
    ]
    rows: list[list[Span]] = [
        [one_line(short_path(tally.name), 40), *(f"{number:,}" for number in row)]
        for tally, row in zip(tallies, figures, strict=True)
    ]
    return table([grouping, *_COLUMNS], rows, right_from=1)
