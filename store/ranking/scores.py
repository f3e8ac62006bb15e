"""Scoring conversations: BM25 of the session as a whole, plus that of its best message."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from cly.store.caches.query import Term
from cly.store.caches.text_index import PAGE_BITS
from cly.store.ranking.matches import Index, Matches, Owner

TITLE = -1  # in place of a message's row

_K1, _B = 1.2, 0.75  # BM25's usual constants
_TITLE_WEIGHT = 0.25
_VERBATIM_WEIGHT = 1.5
_POSITION = (1 << PAGE_BITS) - 1


class Candidate(NamedTuple):
    """A message, or a title, that could be a hit. The greater of two is the better."""

    exact: bool
    score: float
    row: int
    owner: Owner


class Conversation(NamedTuple):
    session: int
    score: float
    candidates: list[Candidate]


def score_conversations(index: Index, terms: list[Term], matches: Matches) -> list[Conversation]:
    """Return each session that has a term, with its score and its matching messages."""
    sessions, messages, letters = index.totals()
    owners = index.owners({row >> PAGE_BITS for term in matches.terms for row in term.counts})
    by_row = _score_messages(index, matches, owners, messages, letters / messages)
    candidates: defaultdict[int, list[Candidate]] = defaultdict(list)
    for row, score in by_row.items():
        if matches.allowed is None or row in matches.allowed:
            for owner in owners[row >> PAGE_BITS]:
                candidates[owner.session].append(Candidate(row in matches.exact, score, row, owner))
    best = {session: max(each.score for each in found) for session, found in candidates.items()}
    titles = _score_titles(terms, matches, messages)
    for title in titles:
        own = candidates[title.owner.session]
        if not own or (title.exact and not max(own).exact):
            own.append(title)
            best[title.owner.session] = max(best.get(title.owner.session, 0), title.score)
        best[title.owner.session] += _TITLE_WEIGHT * title.score
    whole = _score_sessions(index, matches, owners, sessions, letters / sessions)
    return [Conversation(s, whole[s] + best[s], found) for s, found in candidates.items()]


def _score_messages(
    index: Index, matches: Matches, owners: Mapping[int, list[Owner]], total: int, usual: float
) -> dict[int, float]:
    sizes = index.message_sizes(owners)
    scores: defaultdict[int, float] = defaultdict(float)
    for term in matches.terms:
        rarity = _rarity(term.messages, total)
        for row, count in term.counts.items():
            if page := sizes.get(row >> PAGE_BITS):
                scores[row] += rarity * _saturated(count, page[row & _POSITION] / usual)
    for row in matches.verbatim & scores.keys():
        scores[row] *= _VERBATIM_WEIGHT
    return scores


def _score_sessions(
    index: Index, matches: Matches, owners: Mapping[int, list[Owner]], total: int, usual: float
) -> defaultdict[int, float]:
    sizes = index.session_sizes({owner.session for each in owners.values() for owner in each})
    scores: defaultdict[int, float] = defaultdict(float)
    for term in matches.terms:
        counts: defaultdict[int, int] = defaultdict(int)
        for row, count in term.counts.items():
            for owner in owners.get(row >> PAGE_BITS, ()):
                counts[owner.session] += count
        # Where only some of the term's messages were read, they stand for the rest.
        rarity = _rarity(len(counts) * term.messages / max(1, len(term.counts)), total)
        for session, count in counts.items():
            scores[session] += rarity * _saturated(count, sizes[session] / usual)
    return scores


def _score_titles(terms: list[Term], matches: Matches, total: int) -> list[Candidate]:
    """Score each title as a message of the usual length."""
    rarities = [_rarity(term.messages, total) for term in matches.terms]
    titles = []
    for session in set().union(*matches.titles):
        has = [session in titled for titled in matches.titles]
        if all(found for term, found in zip(terms, has, strict=True) if term.is_quoted):
            score = sum(rarity for rarity, found in zip(rarities, has, strict=True) if found)
            titles.append(Candidate(all(has), score, TITLE, Owner(session, 0, None)))
    return titles


def _rarity(having: float, total: int) -> float:
    having = min(having, total)
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def _saturated(count: int, relative_length: float) -> float:
    return count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * relative_length))
