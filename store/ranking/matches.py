"""Reading from the index where a query's terms stand, and which sessions those messages are in."""

import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import msgspec

from cly.store.caches.query import Term, all_of, expression
from cly.store.caches.text_index import PAGE_BITS, SIZE_TYPE
from cly.store.filters import Filter

_OWNERS = """(
    SELECT page, session, first_message, NULL AS subagent FROM session_pages UNION ALL
    SELECT page, sessions.id, first_message, name FROM subagent_pages
    CROSS JOIN subagents ON subagents.id = subagent CROSS JOIN sessions USING (folder))"""
_LISTED = "(SELECT value FROM json_each(?))"
_ROWS = msgspec.json.Decoder(list[int])


# A page's place in one session: the session, the position of the page's first message, and the
# subagent if it is one's. Forks share pages, so a page can have several.
Owner = tuple[int, int, str | None]


class Occurrences(NamedTuple):
    counts: Counter[int]  # by message row; only some of them, if the term is very common
    messages: int  # that have the term, in the whole library


class Index:
    """The word index, narrowed to the sessions that a filter chooses."""

    def __init__(self, connection: sqlite3.Connection, which: Filter) -> None:
        self._run = connection.execute
        # A subagent whose parent is gone is a session of its own, which no list shows.
        self._chosen, self._values = msgspec.structs.replace(which, unlisted=True).sql()
        self._run(
            "CREATE VIRTUAL TABLE IF NOT EXISTS temp.uses USING fts5vocab(main, words, instance)"
        )
        self._pages: str | None = None
        if self._chosen != "1":
            query = f"""SELECT json_group_array(page) FROM {_OWNERS}
                WHERE session IN (SELECT id FROM sessions WHERE {self._chosen})"""
            self._pages = self._run(query, self._values).fetchone()[0]

    def rows(self, terms: list[Term], most: int | None = None, after: int = 0) -> list[int]:
        """Return the rows of the messages that have all the terms, the last indexed first."""
        condition, values = self._within("+rowid")
        query = f"""SELECT json_group_array(rowid) FROM (SELECT rowid FROM words
            WHERE words MATCH ? AND rowid > ? AND {condition} ORDER BY rowid DESC LIMIT ?)"""
        return self._listed(query, all_of(terms), after, *values, most or -1)

    def count_chosen(self, terms: list[Term]) -> int:
        """Count the chosen sessions' messages that have all the terms."""
        condition, values = self._within("+rowid")
        query = f"SELECT count(*) FROM words WHERE words MATCH ? AND {condition}"
        return int(self._run(query, [all_of(terms), *values]).fetchone()[0])

    def count(self, term: Term) -> int:
        """Count the whole library's messages that have the term."""
        query = "SELECT count(*) FROM words WHERE words MATCH ?"
        return int(self._run(query, [expression(term)]).fetchone()[0])

    def occurrences(self, term: Term) -> Counter[int]:
        """Count a term's uses in each row. The index counts words only, so others count once."""
        if not term.forms or term.is_prefix:
            return Counter(self.rows([term]))
        condition, values = self._within("+doc")
        query = f"SELECT json_group_array(doc) FROM uses WHERE term = ? AND {condition}"
        return Counter(chain.from_iterable(self._listed(query, f, *values) for f in term.forms))

    def rows_on(self, term: Term, pages: Iterable[int]) -> list[int]:
        query = f"""SELECT json_group_array(rowid) FROM words
            WHERE words MATCH ? AND +rowid >> {PAGE_BITS} IN {_LISTED}"""
        return self._listed(query, expression(term), _json(pages))

    def titled(self, term: Term, most: int | None) -> set[int]:
        """Return the sessions whose titles have the term."""
        query = f"""SELECT json_group_array(id) FROM (
            SELECT id FROM titles CROSS JOIN sessions ON id = titles.rowid
            WHERE titles MATCH ? AND {self._chosen} ORDER BY titles.rowid DESC LIMIT ?)"""
        return set(self._listed(query, expression(term), *self._values, most or -1))

    def owners(self, pages: Iterable[int]) -> dict[int, list[Owner]]:
        query = f"SELECT * FROM {_OWNERS} AS owners WHERE page IN {_LISTED}"
        if self._pages is not None:
            query += (
                f" AND EXISTS (SELECT 1 FROM sessions WHERE id = owners.session AND {self._chosen})"
            )
        found: dict[int, list[Owner]] = {}
        for page, session, first_message, subagent in self._run(
            query, [_json(pages), *self._values]
        ):
            found.setdefault(page, []).append((session, first_message, subagent))
        return found

    def message_sizes(self, pages: Iterable[int]) -> dict[int, "array[int]"]:
        query = f"SELECT page, sizes FROM page_sizes WHERE page IN {_LISTED}"
        return {page: array(SIZE_TYPE, sizes) for page, sizes in self._run(query, [_json(pages)])}

    def session_sizes(self, sessions: Iterable[int]) -> dict[int, int]:
        query = f"SELECT session, letters FROM session_sizes WHERE session IN {_LISTED}"
        return dict(self._run(query, [_json(sessions)]))

    def totals(self) -> tuple[int, int, int]:
        """Return the library's numbers of sessions, messages and letters, each at least 1."""
        query = "SELECT count(*), sum(messages), sum(letters) FROM session_sizes"
        sessions, messages, letters = self._run(query).fetchone()
        return sessions or 1, messages or 1, letters or 1

    def _within(self, row: str) -> tuple[str, list[object]]:
        if self._pages is None:
            return "1", []
        return f"{row} >> {PAGE_BITS} IN {_LISTED}", [self._pages]

    def _listed(self, query: str, *values: object) -> list[int]:
        """Return a query's JSON array, which is several times quicker than fetching rows."""
        return _ROWS.decode(self._run(query, values).fetchone()[0])


class Matches(NamedTuple):
    terms: list[Occurrences]
    titles: list[set[int]]  # for each term, the sessions whose titles have it
    exact: set[int]  # the rows that have every term
    verbatim: set[int]  # those of them that have the query word for word
    allowed: set[int] | None  # the rows that have every quoted phrase, if there is one
    is_whole: bool


def find_matches(index: Index, typed: list[Term], terms: list[Term], among: int | None) -> Matches:
    """Read the terms' occurrences. `among` bounds the work that a very common term causes.

    Such a term counts once in each message, and only in its last `among` messages and where the
    rest of the query stands.
    """
    exact = index.rows(terms, among and among + 1)
    after = exact.pop() if among and len(exact) > among else 0
    counts = {term: index.count(term) for term in terms}
    found: dict[Term, Counter[int]] = {}
    pages: set[int] = set()
    for term in sorted(terms, key=counts.__getitem__):
        if among and counts[term] > among:
            beside = index.rows_on(term, pages) if pages else ()
            found[term] = Counter({*exact, *index.rows([term], among), *beside})
        else:
            found[term] = index.occurrences(term)
            pages.update(row >> PAGE_BITS for row in found[term])
    whole = Term(tuple(word for term in typed for word in term.words), typed[-1].is_prefix)
    verbatim = index.rows([whole], after=after) if exact and len(typed) > 1 else []
    quoted = [term for term in terms if term.is_quoted]
    return Matches(
        [Occurrences(found[term], counts[term]) for term in terms],
        [index.titled(term, among) for term in terms],
        set(exact),
        set(verbatim),
        set.intersection(*(set(found[term]) for term in quoted)) if quoted else None,
        is_whole=not after,
    )


def _json(numbers: Iterable[int]) -> str:
    return msgspec.json.encode(sorted(numbers)).decode()
