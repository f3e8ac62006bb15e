"""Read from the index where a query's terms stand, and which sessions those messages are in."""

import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import NamedTuple

import msgspec

from cly.store.caches.query import Term, all_of, expression
from cly.store.caches.text_index import PAGE_BITS, SIZE_TYPE
from cly.store.filters import Filter

# Each half has the condition on the page, or SQLite would read every page to apply it.
_OWNERS = """(
    SELECT page, session, first_message, NULL AS subagent FROM session_pages WHERE {0} UNION ALL
    SELECT page, sessions.id, first_message, name FROM subagent_pages
    CROSS JOIN subagents ON subagents.id = subagent CROSS JOIN sessions USING (folder) WHERE {0})"""
_LISTED = "(SELECT value FROM json_each(?))"
_ROWS = msgspec.json.Decoder(list[int])
_SAMPLE_SHARE = 10  # Of a common term's own messages, one part in so many of `among` is read.
_FEW_PAGES = 200


# A page's place in one session: the session, the position of the page's first message, and the
# subagent if it is one's. Forks share pages, so a page can have several.
Owner = tuple[int, int, str | None]


class Occurrences(NamedTuple):
    counts: Counter[int]  # by message row
    messages: int  # that have the term, in the whole library
    # A common term counts once in a message. `counts` then has only some of its messages, and
    # none of the exact ones, which are scored for all common terms together.
    is_common: bool = False


class Index:
    """This reads the word index, narrowed to the sessions that a filter chooses."""

    def __init__(self, connection: sqlite3.Connection, which: Filter) -> None:
        self._run = connection.execute
        # A subagent whose parent is gone is a session of its own, which no list shows.
        self._chosen, self._values = msgspec.structs.replace(which, unlisted=True).sql()
        self._run(
            "CREATE VIRTUAL TABLE IF NOT EXISTS temp.words_uses"
            " USING fts5vocab(main, words, instance)"
        )
        self._read: dict[tuple[str, int | None, int, str], list[int]] = {}
        self._pages: str | None = None
        if self._chosen != "1":
            query = f"""SELECT json_group_array(page) FROM {_OWNERS.format("1")}
                WHERE session IN (SELECT id FROM sessions WHERE {self._chosen})"""
            self._pages = self._run(query, self._values).fetchone()[0]

    def rows(self, match: str, most: int | None = None, after: int = 0) -> list[int]:
        """Return the rows of the messages that match an expression, the last indexed first."""
        return self._rows(match, most, after, *self._within("+rowid"))

    def count(self, term: Term, among: int | None) -> int:
        """Count the whole library's messages that have the term, and estimate beyond `among`."""
        if not among:
            query = "SELECT count(*) FROM words WHERE words MATCH ?"
            return int(self._run(query, [expression(term)]).fetchone()[0])
        rows = self._rows(expression(term), among + 1, 0, "1", [])
        if len(rows) <= among:
            return len(rows)
        query = "SELECT count(*), (SELECT count(*) FROM pages) FROM page_sizes WHERE page >= ?"
        read, pages = self._run(query, [rows[-1] >> PAGE_BITS]).fetchone()
        return int(len(rows) * pages // read)

    def occurrences(self, term: Term) -> Counter[int]:
        """Count a term's uses in each row. The index counts words only, so others count once."""
        if not term.forms or term.is_prefix:
            return Counter(self.rows(expression(term)))
        condition, values = self._within("+doc")
        query = f"SELECT json_group_array(doc) FROM words_uses WHERE term = ? AND {condition}"
        return Counter(chain.from_iterable(self._listed(query, f, *values) for f in term.forms))

    def rows_on(self, term: Term, pages: Iterable[int]) -> list[int]:
        query = f"""SELECT json_group_array(rowid) FROM words
            WHERE words MATCH ? AND +rowid >> {PAGE_BITS} IN {_LISTED}"""
        return self._listed(query, expression(term), _json(pages))

    def titled(self, terms: list[Term], most: int | None) -> set[int]:
        """Return the sessions whose titles have all the terms."""
        joined = "" if self._pages is None else "CROSS JOIN sessions ON id = titles.rowid"
        query = f"""SELECT json_group_array(id) FROM (SELECT titles.rowid AS id FROM titles {joined}
            WHERE titles MATCH ? AND {self._chosen} ORDER BY titles.rowid DESC LIMIT ?)"""
        return set(self._listed(query, all_of(terms), *self._values, most or -1))

    def owners(self, pages: Iterable[int]) -> dict[int, list[Owner]]:
        query = f"SELECT * FROM {_OWNERS.format(f'page IN {_LISTED}')} AS owners"
        if self._pages is not None:
            chosen = f"SELECT 1 FROM sessions WHERE id = owners.session AND {self._chosen}"
            query += f" WHERE EXISTS ({chosen})"
        found: dict[int, list[Owner]] = {}
        values = [*[_json(pages)] * 2, *self._values]
        for page, session, first_message, subagent in self._run(query, values):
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

    def _rows(
        self, match: str, most: int | None, after: int, condition: str, values: list[object]
    ) -> list[int]:
        """Read matching rows once, since counting a term and ranking by it often need the same."""
        if (key := (match, most, after, condition)) not in self._read:
            query = f"""SELECT json_group_array(rowid) FROM (SELECT rowid FROM words
                WHERE words MATCH ? AND rowid > ? AND {condition} ORDER BY rowid DESC LIMIT ?)"""
            self._read[key] = self._listed(query, match, after, *values, most or -1)
        return self._read[key].copy()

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
    """Read the terms' occurrences. `among` bounds the work that common terms cause.

    The rarest terms are read whole, as long as they have no more than `among` messages together.
    The others are common.
    """
    exact = index.rows(all_of(terms), among and among + 1)
    after = exact.pop() if among and len(exact) > among else 0
    counts = {term: index.count(term, among) for term in terms}
    by_rarity = sorted(terms, key=counts.__getitem__)
    totals = accumulate(counts[term] for term in by_rarity)
    rare = by_rarity[: sum(not among or total <= among for total in totals)]
    found = {term: Occurrences(index.occurrences(term), counts[term]) for term in rare}
    sample = max(1, (among or 0) // _SAMPLE_SHARE)
    exact_titles = index.titled(terms, sample if after else among and among + 1)
    titles = {term: index.titled([term], among) for term in rare}
    if among and (common := by_rarity[len(rare) :]):
        for term, rows in _common_rows(index, common, dict(found), among, sample):
            found[term] = Occurrences(Counter(rows.difference(exact)), counts[term], is_common=True)
            titles[term] = index.titled([term], sample)
    whole = Term(tuple(word for term in typed for word in term.words), typed[-1].is_prefix)
    verbatim = index.rows(expression(whole), among, after) if exact and len(typed) > 1 else []
    quoted = [{*found[term].counts, *exact} for term in terms if term.is_quoted]
    return Matches(
        [found[term] for term in terms],
        [titles[term] | exact_titles for term in terms],
        set(exact),
        set(verbatim),
        set.intersection(*quoted) if quoted else None,
        is_whole=not after and not (among and len(exact_titles) > among),
    )


def _common_rows(
    index: Index, common: list[Term], rare: dict[Term, Occurrences], among: int, sample: int
) -> Iterator[tuple[Term, set[int]]]:
    """Yield each common term's rows: the last indexed, and those beside the rare terms.

    The last are those from the rarest one's last `sample` on, so that each of them is known to
    have or to lack every term. Beside means in the same message, or for the very rarest on the
    same page, which stands for the session.
    """
    last = index.rows(expression(common[0]), among + 1)
    after = last[sample] if len(last) > sample else 0
    pages: set[int] = set()
    others = []
    for term, found in rare.items():
        more = pages.union(row >> PAGE_BITS for row in found.counts)
        if len(more) <= _FEW_PAGES:
            pages = more
        else:
            others.append(expression(term))
    for term in common:
        rows = {row for row in index.rows(expression(term), among + 1) if row > after}
        if pages:
            rows.update(index.rows_on(term, pages))
        if others:
            rows.update(index.rows(f"{expression(term)} AND ({' OR '.join(others)})", among))
        yield term, rows


def _json(numbers: Iterable[int]) -> str:
    return msgspec.json.encode(sorted(numbers)).decode()
