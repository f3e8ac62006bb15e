"""`cly search`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply, wants_json
from cly.cli.refresh import refresh
from cly.cli.sessions import describe
from cly.cli.text import Line, Span, Styled, local_time, one_line
from cly.store.caches.lookup import short_names
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.search import Hit, Results
from cly.store.search import search as search_prose

_RANKED = 10_000


def search(
    words: Annotated[list[str], typer.Argument(help='Words, "a phrase", or a prefix*.')],
    agent: options.Agents = None,
    branch: options.Branch = None,
    directory: options.Directory = None,
    since: options.Since = None,
    tag: options.Tags = None,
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
    which = options.session_filter(agent, branch, directory, since, tag)
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        if tools:
            results = _search_with_tools(library, " ".join(words), which, limit)
        else:
            among = None if everything or wants_json() else _RANKED
            results = search_prose(library.catalog, " ".join(words), which, limit, among)
        names = short_names(library.catalog, [hit.entry for hit in results.hits])
    payload = {"hits": [_describe(hit) for hit in results.hits], "exact": results.exact}
    return Reply(payload, _text(results, names))


def _search_with_tools(library: Library, words: str, which: Filter, limit: int) -> Results:
    from cly.cli.refresh import indexed
    from cly.ingest.activity.tool_search import search_with_tools

    with indexed(library, words=True) as activity:
        return search_with_tools(activity, words, which, limit)


def _describe(hit: Hit) -> dict[str, object]:
    found = {"role": hit.role, "snippet": hit.snippet, "highlights": hit.highlights}
    place = {"position": hit.position, "time": hit.time, "quarantine": hit.quarantine}
    call = {"tool": hit.tool, "call": hit.call} if hit.call else {}
    return describe(hit.entry) | found | place | call


def _text(results: Results, names: list[str]) -> Iterator[Line]:
    if not results.hits:
        yield "No matches."
    elif not results.exact:
        yield Styled("No message has all of these words. The nearest:", "dim")
    elif not results.ranked_all:
        yield Styled(f"The best of the {_RANKED:,} matches archived last; --all ranks all.", "dim")
    for name in dict.fromkeys(names):
        hits = [hit for hit, owner in zip(results.hits, names, strict=True) if owner == name]
        session = hits[0].entry.session
        about = Styled(f"  {session.agent}  {local_time(session.updated)}  ", "dim")
        yield [Styled(name, "cyan"), about, Styled(one_line(session.title, 70), "bold")]
        for hit in hits:
            yield [Styled(f"  {hit.tool or hit.role}: ", "dim"), *_highlighted(hit)]


def _highlighted(hit: Hit) -> Iterator[Span]:
    shown = 0
    for start, end in hit.highlights:
        yield hit.snippet[shown:start]
        yield Styled(hit.snippet[start:end], "match")
        shown = end
    yield hit.snippet[shown:]
