"""Carry out `cly stats`."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.argument_checks import no_effect
from cly.cli.output import Reply, wants_json
from cly.cli.refresh import indexed, refresh
from cly.cli.text import Line, Span, Styled, count, one_line, short_path, table
from cly.ingest.activity.stats import SessionTally, Stats, Tally, compute_stats, session_stats
from cly.store.errors import UsageError
from cly.store.library import Library

_SHOWN_ROWS = 10
_COLUMNS = ("sessions", "messages", "input", "output", "cache read", "cache write", "all tokens")


class Grouping(StrEnum):
    day = "day"
    agent = "agent"
    model = "model"
    project = "project"
    session = "session"


_OF_SEVERAL = [Grouping.day, Grouping.agent, Grouping.model, Grouping.project]
_OF_ONE_SESSION = [Grouping.session, Grouping.day, Grouping.model]


def stats(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", callback=options.not_empty, help="Only this session."),
    ] = None,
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
    """Count sessions, messages, tokens and their cost at API prices.

    \b
    cly stats --since 30d
    cly stats --by model --dir .
    cly stats --by session
    cly stats 71e9
    """
    if wants_json():
        no_effect("--by", where="with --json, which has every table in full")
    which = options.session_filter(agent, branch, directory, since, tag)
    if name and (agent or branch or directory or tag):
        raise UsageError("Name a session, or choose several with filters, but not both.")
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        entry = library.find(name) if name else None
        with indexed(library) as activity:
            figures = (
                session_stats(activity, entry, which) if entry else compute_stats(activity, which)
            )
    usual = _OF_ONE_SESSION if entry else _OF_SEVERAL
    return Reply(figures, _text(figures, [by] if by else usual, in_full=bool(by)))


def _text(figures: Stats, groupings: list[Grouping], *, in_full: bool) -> Iterator[Line]:
    total = figures.total
    if not figures.by_agent:
        yield "No sessions."
        return
    amounts = {"session": total.sessions, "message": total.messages, "token": total.total_tokens}
    parts = [count(number, noun) for noun, number in amounts.items()]
    if total.requests:
        parts.append(total.cost_text() + " at API prices" * (total.cost_usd is not None))
    yield Styled(", ".join(parts), "bold")
    if note := figures.cost_note():
        hint = " Set prices in the config file's [prices] table." * bool(total.unpriced_tokens)
        yield Styled(one_line(note + hint, 600), "dim")
    for grouping in groupings:
        tallies: list[Tally] = getattr(figures, f"by_{grouping}")
        part = slice(-_SHOWN_ROWS, None) if grouping is Grouping.day else slice(_SHOWN_ROWS)
        shown = tallies if in_full else tallies[part]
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
        [*_labels(tally), *(f"{number:,}" for number in row), tally.cost_text()]
        for tally, row in zip(tallies, figures, strict=True)
    ]
    labels = [grouping, "title"] if grouping is Grouping.session else [grouping]
    return table([*labels, *_COLUMNS, "cost"], rows, right_from=len(labels))


def _labels(tally: Tally) -> list[str]:
    if isinstance(tally, SessionTally):
        return [one_line(tally.name or "", 80), one_line(tally.title, 40)]
    return [one_line(short_path(tally.name), 40)]
