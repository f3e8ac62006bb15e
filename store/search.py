"""Search prose and titles, ranking conversations first and then the messages in each.

A query's rarest words are ranked in full, as long as no more than 10,000 messages have them
together. Any other word counts once in a message, and only in messages that have every word, have
the rare words, or were archived last. Phrases and identifiers match only as written.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from heapq import nlargest
from typing import NamedTuple

from msgspec import Struct

from cly.store.caches.catalog import ENTRY_COLUMNS, Catalog, entry_from
from cly.store.caches.query import Term, key_terms, parse_query
from cly.store.caches.text_index import PAGE_BITS
from cly.store.filters import Filter
from cly.store.model import Entry
from cly.store.ranking.forms import with_forms
from cly.store.ranking.fusion import fused
from cly.store.ranking.matches import Index, Matches, Owner, find_matches
from cly.store.ranking.scores import TITLE, Candidate, Scores
from cly.store.ranking.snippets import snippet

_HITS_PER_SESSION = 3


class Hit(Struct, frozen=True):
    entry: Entry
    role: str  # "title" where only the title matches
    position: int  # of the message in its session, or in its subagent, from 0
    time: str | None
    snippet: str
    highlights: list[tuple[int, int]]  # within the snippet
    quarantine: bool = False
    tool: str | None = None  # for the role "tool": its name, and the key of its call
    call: str | None = None
    exact: bool = True  # False for one of the nearest, which lacks a key word
    score: float = 0.0  # its session's; comparable only within one search
    subagent: str | None = None  # the native file of the subagent that the message is from


class Results(Struct, frozen=True):
    hits: list[Hit]  # the exact ones, then the nearest
    exact: bool  # False where nothing had every key word, so that all hits are the nearest
    ranked_all: bool = True  # False where `among` left exact matches out
    notes: tuple[str, ...] = ()  # what the user should know, such as a model that failed
    matched: int = 0  # the ranked messages with every key word; one that forks share counts once


class Conversation(NamedTuple):
    score: float
    candidates: list[Candidate]


def search(
    catalog: Catalog,
    words: str,
    which: Filter,
    limit: int,
    among: int | None = None,
    likeness: Mapping[int, float] | None = None,
) -> Results:
    """Return the best hits. With `among`, only so many exact matches count: those indexed last.

    `likeness` says how near in meaning messages are to the words, by their rows in the index.
    """
    typed = parse_query(words)
    if not typed:
        return Results([], exact=True)
    with _one_state(catalog):
        index = Index(catalog.connection, which)
        terms = query_terms(catalog, words)
        matches = find_matches(index, typed, terms, among)
        conversations = _best_conversations(index, terms, matches, likeness, limit)
        hits = list(_hits(catalog, _chosen(conversations, limit), terms))
    is_exact = hits[0].exact if hits else len(typed) == 1 or not limit
    return Results(hits, is_exact, matches.is_whole, matched=len(matches.exact))


def query_terms(catalog: Catalog, words: str) -> list[Term]:
    """Return what a search for `words` looks for, and `highlights` should mark."""
    return with_forms(catalog.connection, key_terms(parse_query(words)), ("words", "titles"))


def room_for_nearest(limit: int, exact: int, nearest: int) -> int:
    """Return how many of the nearest to show. A third of the hits is theirs in any case."""
    return min(nearest, max(limit - exact, (limit + 1) // 3))


@contextmanager
def _one_state(catalog: Catalog) -> Iterator[None]:
    """Read the catalog as it is now, whatever a capture commits meanwhile."""
    catalog.connection.execute("SAVEPOINT search")
    try:
        yield
    finally:
        if catalog.connection.in_transaction:
            catalog.connection.execute("RELEASE search")


def _best_conversations(
    index: Index,
    terms: list[Term],
    matches: Matches,
    likeness: Mapping[int, float] | None,
    limit: int,
) -> list[Conversation]:
    """Return, by score, the best `limit` that have an exact hit and as many that have none."""
    scored = Scores(index, terms, matches)
    raised: dict[int, tuple[int, Owner]] = {}
    scores = scored.sessions
    if likeness:
        scores, raised = fused(index, scores, likeness, may_add=matches.allowed is None)
    # Between equals, the session that was archived last comes first.
    ranked = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)
    best = {*[session for session in ranked if session in scored.exact][:limit]}
    best.update([session for session in ranked if session not in scored.exact][:limit])
    found = scored.candidates(best)
    for session in best & raised.keys():
        row, owner = raised[session]
        others = [each for each in found[session] if each.row != row]
        found[session] = [*others, Candidate(row in matches.exact, math.inf, row, owner)]
    return [Conversation(scores[session], found[session]) for session in ranked if session in best]


def _chosen(ranked: list[Conversation], limit: int) -> list[tuple[Conversation, Candidate]]:
    """Share the hits out among the sessions, so that no long one pushes the others out."""
    exact: list[tuple[tuple[bool, int], int, Candidate]] = []
    nearest: list[tuple[tuple[bool, int], int, Candidate]] = []
    for rank, conversation in enumerate(ranked):
        for depth, each in enumerate(nlargest(limit, conversation.candidates, key=_worth), 1):
            # A session's second hit is worth the first hit of a session four times as far down.
            turn = (depth > _HITS_PER_SESSION, (rank + 1) * depth**2)
            if each.exact or depth <= _HITS_PER_SESSION:
                (exact if each.exact else nearest).append((turn, rank, each))
    room = room_for_nearest(limit, len(exact), len(nearest))
    shown = []
    for tier, count in ((exact, limit - room), (nearest, room)):
        tier.sort(key=lambda choice: choice[0])
        by_session = sorted(tier[:count], key=lambda choice: (choice[0][0], choice[1]))
        shown += [(ranked[rank], each) for _, rank, each in by_session]
    return shown


def _worth(candidate: Candidate) -> tuple[bool, float, int]:
    return candidate.exact, candidate.score, -candidate.row


def _hits(
    catalog: Catalog, chosen: list[tuple[Conversation, Candidate]], terms: list[Term]
) -> Iterator[Hit]:
    query = f"SELECT {ENTRY_COLUMNS} FROM sessions WHERE id = ?"
    read_page = cache(catalog.text.page)
    for conversation, (exact, _, row, (session, first_message, subagent)) in chosen:
        entry = entry_from(catalog.connection.execute(query, [session]).fetchone())
        if row == TITLE:
            role, position, time, is_flagged = "title", 0, entry.session.started, False
            text = entry.session.title
        else:
            page, offset = divmod(row, 1 << PAGE_BITS)
            message, position = read_page(page)[offset], first_message + offset
            role, time, text = message.role, message.time, message.content
            is_flagged = message.quarantine
        found = (entry, role, position, time, *snippet(text, terms), is_flagged)
        yield Hit(*found, exact=exact, score=conversation.score, subagent=subagent)
