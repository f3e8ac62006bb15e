"""Find a word's other forms. The index holds words as written, so that quotes stay exact."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from cly.store.caches.query import Term, folded

_SHORTEST = 3
_MOST_FORMS = 24


def with_forms(
    connection: sqlite3.Connection, terms: list[Term], tables: tuple[str, ...] = ("words",)
) -> list[Term]:
    """Give each plain word the words of these FTS5 tables that have the same Porter stem."""
    words = {term: folded(term.words[0]) for term in terms if term.is_plain}
    words = {t: word for t, word in words.items() if word.isascii() and len(word) >= _SHORTEST}
    stems = _stems(set(words.values()))
    candidates = set(stems)
    for table in tables:
        for start in {start for stem in stems.values() for start in _starts(stem)}:
            known = _words_from(connection, table, start)
            candidates.update(word for word in known if word.isalpha() and word.isascii())
    forms: dict[str, list[str]] = {}
    for word, stem in _stems(candidates).items():
        forms.setdefault(stem, []).append(word)

    def forms_of(word: str) -> tuple[str, ...]:
        others = (form for form in forms[stems[word]] if len(form) >= _SHORTEST)
        return tuple(sorted(others, key=lambda form: (form != word, len(form), form)))[:_MOST_FORMS]

    return [t._replace(forms=forms_of(words[t])) if t in words else t for t in terms]


def _words_from(connection: sqlite3.Connection, table: str, start: str) -> Iterator[str]:
    """Yield the indexed words that begin with `start`.

    Each is looked up by itself, because a scan of the vocabulary reads every use of every word.
    """
    connection.execute(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_uses"
        f" USING fts5vocab(main, {table}, instance)"
    )
    query, least = f"SELECT term FROM {table}_uses WHERE term BETWEEN ? AND ? LIMIT 1", start
    while found := connection.execute(query, [least, start + "{"]).fetchall():
        yield found[0][0]
        least = found[0][0] + "a"


def _starts(stem: str) -> list[str]:
    """Return what a stem's words start with. The stemmer may have changed its last letter."""
    swaps = {"i": ("i", "y"), "e": ("e", "ing"), "l": ("l", "il")}
    return [stem[:-1] + end for end in swaps.get(stem[-1], (stem[-1],))]


def _stems(words: set[str]) -> dict[str, str]:
    """Return each word's stem, from the stemmer that SQLite has built in."""
    listed = list(words)
    if not listed:
        return {}
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute("CREATE VIRTUAL TABLE t USING fts5 (text, tokenize = 'porter ascii')")
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (t, instance)")
        scratch.execute("INSERT INTO t VALUES (?)", [" ".join(listed)])
        return {listed[at]: stem for at, stem in scratch.execute("SELECT offset, term FROM stems")}
