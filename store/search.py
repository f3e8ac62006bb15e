"""Ranked search over prose and titles."""

import unicodedata
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from cly.store.catalog import ENTRY_COLUMNS, Catalog, entry_from
from cly.store.filters import Filter
from cly.store.model import Entry
from cly.store.query import Term, all_of, any_of, highlights, loosened, parse_query
from cly.store.text_index import PAGE_BITS

_SNIPPET_LETTERS = 180
_LEAD_LETTERS = 50
_HITS_PER_SESSION = 3
_CANDIDATES_PER_HIT = 10

# An entry's columns, the position of the page's first message, and the message's row.
_Candidate = tuple[tuple[bytes, str, str, str], int, int]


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


def search(
    catalog: Catalog, words: str, which: Filter, limit: int, among: int | None = None
) -> Results:
    """With `among`, only so many matches are ranked: those that were indexed last."""
    terms = parse_query(words)
    hits = _hits(catalog, all_of(terms), terms, which, limit, among) if terms else []
    if hits or not (loose := loosened(terms)):
        return Results(hits, exact=True)
    return Results(_hits(catalog, any_of(loose), loose, which, limit, among), exact=False)


def snippet(text: str, terms: list[Term]) -> tuple[str, list[tuple[int, int]]]:
    """The stretch of `text` that holds the most different matches, and their places in it."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    spans = highlights(text, terms)[:200]

    def variety(first: tuple[int, int]) -> int:
        reach = first[0] + _SNIPPET_LETTERS - _LEAD_LETTERS
        return len({text[a:b].lower() for a, b in spans if first[0] <= a and b <= reach})

    best = max(spans, key=variety, default=(0, 0))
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
    catalog: Catalog, match: str, terms: list[Term], which: Filter, limit: int, among: int | None
) -> list[Hit]:
    # One long session must not push all the others out.
    leading: list[_Candidate] = []
    further: list[_Candidate] = []
    seen = Counter[str]()
    for candidate in _candidates(catalog, match, which, limit * _CANDIDATES_PER_HIT, among):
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
    catalog: Catalog, match: str, which: Filter, limit: int, among: int | None
) -> Iterator[_Candidate]:
    condition, values = which.sql()
    owners = "session_pages CROSS JOIN sessions ON sessions.id = session_pages.session"
    # Checking each match against the filter is dear, so the widest filter waits for the ranking.
    is_narrow = which != Filter()
    early = f"""AND EXISTS (
        SELECT 1 FROM {owners} WHERE page = words.rowid >> {PAGE_BITS} AND {condition})"""
    scored = f"""SELECT rowid AS row, bm25(words) AS score FROM words
        WHERE words MATCH ? {early if is_narrow else ""}"""
    if among:
        scored = f"SELECT * FROM ({scored} ORDER BY rowid DESC LIMIT {among:d})"
    query = f"""
        WITH best AS MATERIALIZED ({scored} ORDER BY score, row DESC LIMIT ?)
        SELECT {ENTRY_COLUMNS}, first_message, row FROM best CROSS JOIN {owners}
        WHERE page = row >> {PAGE_BITS} AND {condition} ORDER BY score, updated DESC, row"""
    parameters = [match, *(values if is_narrow else []), limit, *values]
    for row in catalog.connection.execute(query, parameters).fetchall():
        yield row[:4], row[4], row[5]


def _titled(catalog: Catalog, match: str, which: Filter, limit: int) -> list[Entry]:
    condition, values = which.sql()
    query = f"""
        SELECT {ENTRY_COLUMNS} FROM titles CROSS JOIN sessions ON sessions.id = titles.rowid
        WHERE titles MATCH ? AND {condition} ORDER BY rank LIMIT ?"""
    return [entry_from(row) for row in catalog.connection.execute(query, [match, *values, limit])]
