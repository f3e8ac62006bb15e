"""A search of one library, with all that can add to it: subagents, tool calls and meaning."""

import math
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cly.ingest.searching.meaning.settings import SearchSettings
from cly.ingest.searching.subagents import index_subagents
from cly.store.caches.query import parse_query
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.search import Results, search

if TYPE_CHECKING:
    from cly.ingest.activity.index import Activity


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
    if settings.model and any(term.is_plain for term in parse_query(words)):
        from cly.ingest.searching.meaning.likeness import likeness_to

        likeness, more = likeness_to(library, words.replace("*", ""), settings)
        notes += more
    results = search(library.catalog, words, which, limit, among, likeness)
    if tools:
        from cly.ingest.activity.tool_search import with_tools

        results = with_tools(results, tools, words, which, limit)
    return replace(results, notes=tuple(notes))
