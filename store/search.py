"""Ranked search over prose and titles."""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from cly.store.caches.catalog import ENTRY_COLUMNS, Catalog, EntryRow, entry_from
from cly.store.caches.query import Term, all_of, any_of, highlights, loosened, parse_query
from cly.store.caches.text_index import PAGE_BITS
from cly.store.filters import Filter
from cly.store.model import Entry

_SNIPPET_LETTERS = 180
_LEAD_LETTERS = 50
_HITS_PER_SESSION = 3
_CANDIDATES_PER_HIT = 10
_OWNERS = "session_pages CROSS JOIN sessions ON sessions.id = session_pages.session"

# An entry's columns, the position of the page's first message, and the message's row.
_Candidate = tuple[EntryRow, int, int]


class Hit(Struct, frozen=True):
    entry: Entry
    role: str  # "title" where only the title matches
    position: int  # of the message in its session, from 0
    time: str | None
    snippet: str
    highlights: list[tuple[int, int]]  # within the snippet
    quarantine: bool = False
    tool: str | None = None  # for the role "tool": its name, and the key of its call
    call: str | None = None


class Results(Struct, frozen=True):
    hits: list[Hit]
    exact: bool  # False where nothing had every word, and these are the nearest
    ranked_all: bool = True  # False where `among` left matches out


def search(
    catalog: Catalog, words: str, which: Filter, limit: int, among: int | None = None
) -> Results:
    """With `among`, only so many messages that have every word are ranked: those indexed last.

    The nearest are always ranked whole, since the best of them may have one rare word.
    """
    terms = parse_query(words)
    if not terms:
        return Results([], exact=True)
    after = _last_left_out(catalog, all_of(terms), which, among) if among else 0
    hits = _hits(catalog, all_of(terms), terms, which, limit, after)
    if hits or not (loose := loosened(terms)):
        return Results(hits, exact=True, ranked_all=not after)
    return Results(_hits(catalog, any_of(loose), loose, which, limit, 0), exact=False)


def snippet(text: str, terms: list[Term]) -> tuple[str, list[tuple[int, int]]]:
    """The stretch of `text` that holds the most different matches, and their places in it."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    spans = highlights(text, terms)[:200]
    ends, words = [end for _, end in spans], [text[a:b].lower() for a, b in spans]

    def variety(first: int) -> int:
        reach = spans[first][0] + _SNIPPET_LETTERS - _LEAD_LETTERS
        return len(set(words[first : bisect_right(ends, reach)]))

    best = spans[max(range(len(spans)), key=variety)] if spans else (0, 0)
    start = max(0, best[0] - _LEAD_LETTERS) if len(text) > _SNIPPET_LETTERS else 0
    if start:
        start = text.find(" ", start, best[0]) + 1 or start
    end = start + _SNIPPET_LETTERS
    if end < len(text):
        end = max(text.rfind(" ", best[1], end), end - 20)
    lead = "…" if start else ""
    shift = len(lead) - start
    inside = [(a + shift, b + shift) for a, b in spans if start <= a and b <= end]
    return lead + text[start:end] + ("…" if end < len(text) else ""), inside


def _hits(
    catalog: Catalog, match: str, terms: list[Term], which: Filter, limit: int, after: int
) -> list[Hit]:
    # One long session must not push all the others out.
    leading: list[_Candidate] = []
    further: list[_Candidate] = []
    seen = Counter[str]()
    for candidate in _candidates(catalog, match, which, limit * _CANDIDATES_PER_HIT, after):
        seen[candidate[0][1]] += 1
        (leading if seen[candidate[0][1]] <= _HITS_PER_SESSION else further).append(candidate)
        if len(leading) == limit:
            break
    hits = []
    for columns, first_message, row in (leading + further)[:limit]:
        page, position = divmod(row, 1 << PAGE_BITS)
        for message in catalog.text.page(page)[position : position + 1]:
            place = (message.role, first_message + position, message.time)
            found = snippet(message.content, terms)
            hits.append(Hit(entry_from(columns), *place, *found, message.quarantine))
    titled = [
        Hit(entry, "title", 0, entry.session.started, *snippet(entry.session.title, terms))
        for entry in _titled(catalog, match, which, limit)
        if entry.folder not in seen
    ]
    return (hits + titled)[:limit]


def _candidates(
    catalog: Catalog, match: str, which: Filter, limit: int, after: int
) -> Iterator[_Candidate]:
    matches, parameters = _matches(match, which)
    condition, values = which.sql()
    query = f"""
        WITH best AS MATERIALIZED (
            SELECT rowid AS row, bm25(words) AS score {matches} AND rowid > ?
            ORDER BY score, row DESC LIMIT ?)
        SELECT {ENTRY_COLUMNS}, first_message, row FROM best CROSS JOIN {_OWNERS}
        WHERE page = row >> {PAGE_BITS} AND {condition} ORDER BY score, updated DESC, row"""
    parameters += [after, limit, *values]
    for row in catalog.connection.execute(query, parameters).fetchall():
        yield row[:-2], row[-2], row[-1]


def _last_left_out(catalog: Catalog, match: str, which: Filter, among: int) -> int:
    """The row after which `among` matches follow; 0 if there are no more than that."""
    matches, parameters = _matches(match, which)
    query = f"SELECT rowid {matches} ORDER BY rowid DESC LIMIT 1 OFFSET ?"
    row = catalog.connection.execute(query, [*parameters, among]).fetchone()
    return row[0] if row else 0


def _matches(match: str, which: Filter) -> tuple[str, list[object]]:
    """Checking each match against the filter is dear, so the widest one waits for the ranking."""
    if which == Filter():
        return "FROM words WHERE words MATCH ?", [match]
    condition, values = which.sql()
    owner = f"SELECT 1 FROM {_OWNERS} WHERE page = words.rowid >> {PAGE_BITS} AND {condition}"
    return f"FROM words WHERE words MATCH ? AND EXISTS ({owner})", [match, *values]


def _titled(catalog: Catalog, match: str, which: Filter, limit: int) -> list[Entry]:
    condition, values = which.sql()
    query = f"""
        SELECT {ENTRY_COLUMNS} FROM titles CROSS JOIN sessions ON sessions.id = titles.rowid
        WHERE titles MATCH ? AND {condition} ORDER BY rank LIMIT ?"""
    return [entry_from(row) for row in catalog.connection.execute(query, [match, *values, limit])]
