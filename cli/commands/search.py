"""Carry out `cly search`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.indexing import all_indexed
from cly.cli.output import Reply, wants_json, warn
from cly.cli.refresh import refresh
from cly.cli.sessions import describe
from cly.cli.text import Line, Span, Styled, local_time, one_line
from cly.ingest.searching.find import find_in_all
from cly.store.search import Hit, Results
from cly.store.shares.libraries import Libraries

_RANKED = 10_000


def search(
    words: Annotated[list[str], typer.Argument(help='Words, "a phrase", or a prefix*.')],
    agent: options.Agents = None,
    branch: options.Branch = None,
    directory: options.Directory = None,
    since: options.Since = None,
    tag: options.Tags = None,
    owner: options.Owner = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="At most N hits.")] = 20,
    tools: Annotated[
        bool, typer.Option("--tools", help="Also look in tool calls and their output.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help=f"Rank every match, also where over {_RANKED:,} do.")
    ] = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Search every conversation, the best matches first.

    \b
    cly search '"connection pool"' time*
    cly search why did we drop the retry limit --since 2w
    cly search --tools ECONNRESET
    """
    which = options.session_filter(agent, branch, directory, since, tag, owner)
    among = None if everything or wants_json() else _RANKED
    with Libraries.open() as libraries:
        refresh(libraries.mine, skip=no_refresh)
        searched, text = libraries.holding(which), " ".join(words)
        with all_indexed(searched if tools else [], words=True) as activities:
            results = find_in_all(searched, text, which, limit, among=among, tools=activities)
        names = libraries.short_names(hit.entry for hit in results.hits)
    for note in results.notes:
        warn(note)
    payload = {"hits": [_describe(hit) for hit in results.hits], "exact": results.exact}
    return Reply(payload, _text(results, names, tools))


def _describe(hit: Hit) -> dict[str, object]:
    found = {"role": hit.role, "snippet": hit.snippet, "highlights": hit.highlights}
    place = {"position": hit.position, "time": hit.time, "quarantine": hit.quarantine}
    call = {"tool": hit.tool, "call": hit.call} if hit.call else {}
    subagent = {"subagent": hit.subagent} if hit.subagent else {}
    return describe(hit.entry) | found | place | {"exact": hit.exact} | call | subagent


def _text(results: Results, names: list[str], tools: bool) -> Iterator[Line]:
    if not results.hits:
        yield "No matches." + ("" if tools else " Add --tools to look in tool calls too.")
    elif not results.ranked_all:
        yield Styled(f"The best of the {_RANKED:,} matches archived last; --all ranks all.", "dim")
    for is_exact, tier in groupby(zip(names, results.hits, strict=True), lambda two: two[1].exact):
        if not is_exact:
            lead = "With only some" if results.exact else "No message has all"
            yield Styled(f"{lead} of these words. The nearest:", "dim")
        by_name: dict[str, list[Hit]] = {}
        for name, hit in tier:
            by_name.setdefault(name, []).append(hit)
        for name, hits in by_name.items():
            yield from _session_lines(name, hits)


def _session_lines(name: str, hits: list[Hit]) -> Iterator[Line]:
    session = hits[0].entry.session
    about = Styled(f"  {session.agent}  {local_time(session.updated)}  ", "dim")
    yield [Styled(name, "cyan"), about, Styled(one_line(session.title, 70), "bold")]
    for hit in hits:
        speaker = "subagent" if hit.subagent else hit.tool or hit.role
        yield [Styled(f"  {speaker}: ", "dim"), *_highlighted(hit)]


def _highlighted(hit: Hit) -> Iterator[Span]:
    shown = 0
    for start, end in hit.highlights:
        yield hit.snippet[shown:start]
        yield Styled(hit.snippet[start:end], "match")
        shown = end
    yield hit.snippet[shown:]
