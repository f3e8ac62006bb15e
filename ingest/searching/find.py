"""Search libraries, with all that can add to a search: subagents, tool calls and meaning."""

import math
from collections.abc import Sequence
from itertools import groupby, zip_longest
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cly.ingest.searching.meaning.settings import SearchSettings
from cly.ingest.searching.subagents import index_subagents
from cly.store.caches.query import parse_query
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.search import Hit, Results, room_for_nearest, search
from cly.store.shares.libraries import teammates_library

if TYPE_CHECKING:
    from cly.ingest.activity.index import Activity


def find_in_all(
    libraries: Sequence[Library],
    words: str,
    which: Filter,
    limit: int,
    *,
    among: int | None = None,
    tools: Sequence["Activity"] = (),
    seconds: float = math.inf,
) -> Results:
    """Return the best hits of several libraries. `tools` has the activity of each, or of none."""
    found = [
        find(library, words, which, limit, among=among, tools=activity, seconds=seconds)
        for library, activity in zip_longest(libraries, tools)
    ]
    if len(found) == 1:
        return found[0]
    exact, nearest = (
        _by_rank([[hit for hit in each.hits if hit.exact == tier] for each in found])
        for tier in (True, False)
    )
    room = room_for_nearest(limit, len(exact), len(nearest))
    hits = exact[: limit - room] + nearest[:room]
    is_exact = hits[0].exact if hits else all(each.exact for each in found)
    notes = tuple(dict.fromkeys(note for each in found for note in each.notes))
    matched = sum(each.matched for each in found)
    return Results(hits, is_exact, all(each.ranked_all for each in found), notes, matched)


def _by_rank(lists: list[list[Hit]]) -> list[Hit]:
    """Take a session from each library in turn.

    A score depends on how rare the words are in its own library, so those of two do not compare.
    """
    sessions = [[[*hits] for _, hits in groupby(each, lambda h: h.entry.folder)] for each in lists]
    return [hit for turn in zip_longest(*sessions, fillvalue=[]) for hits in turn for hit in hits]


def find(
    library: Library,
    words: str,
    which: Filter,
    limit: int,
    *,
    among: int | None = None,
    tools: "Activity | None" = None,
    seconds: float = math.inf,
) -> Results:
    """Return the best hits for what someone typed.

    `among` is that of `search`. With `tools`, whose words must be indexed, tool calls are searched
    too. `seconds` bounds the time spent on indexing subagents first.
    """
    notes = []
    if not index_subagents(library, seconds):
        notes.append("Some subagents' messages are not indexed yet; the next search goes on.")
    settings, likeness = SearchSettings.configured(), None
    # Each withdrawal would discard the vectors of the teammates' sessions, so they have none.
    is_embedded = settings.model and library.root != teammates_library().root
    if is_embedded and any(term.is_plain for term in parse_query(words)):
        from cly.ingest.searching.meaning.likeness import likeness_to

        likeness, more = likeness_to(library, words.replace("*", ""), settings)
        notes += more
    results = search(library.catalog, words, which, limit, among, likeness)
    if tools:
        from cly.ingest.activity.tool_search import with_tools

        results = with_tools(results, tools, words, which, limit)
    return replace(results, notes=tuple(notes))
