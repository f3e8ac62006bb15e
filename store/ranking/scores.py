"""Score conversations: BM25 of the session as a whole, plus that of its best message."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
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
    """This is a message, or a title, that could be a hit."""

    exact: bool
    score: float
    row: int
    owner: Owner


class Scores:
    """This holds the scores of one query.

    Tens of thousands of rows pass through, as plain numbers.
    """

    def __init__(self, index: Index, terms: list[Term], matches: Matches) -> None:
        self._index, self._matches = index, matches
        sessions, messages, letters = index.totals()
        exact_pages = Counter([row >> PAGE_BITS for row in matches.exact])
        by_page = [
            _page_counts(term.counts, exact_pages if term.is_common else {})
            for term in matches.terms
        ]
        self._owners = index.owners(set().union(*by_page))
        self._rows = self._score_messages(messages, letters / messages)
        self._titles = self._score_titles(terms, messages)
        # Each session that has a hit to show, and those of them whose hit is exact.
        self.sessions = self._best_messages()
        self.exact = {owner[0] for page in exact_pages for owner in self._owners.get(page, ())}
        self._add_titles()
        self._add_wholes(by_page, sessions, letters / sessions)

    def candidates(self, sessions: Collection[int]) -> dict[int, list[Candidate]]:
        """Return these sessions' matching messages, and the titles that say more than those."""
        found: dict[int, list[Candidate]] = {session: [] for session in sessions}
        pages = {page for page, owners in self._owners.items() for o in owners if o[0] in found}
        for row in [row for row in self._rows if row >> PAGE_BITS in pages]:
            for owner in self._owners[row >> PAGE_BITS]:
                if owner[0] in found:
                    is_exact = row in self._matches.exact
                    found[owner[0]].append(Candidate(is_exact, self._rows[row], row, owner))
        for session in found.keys() & self._titles.keys():
            found[session].append(Candidate(*self._titles[session], TITLE, (session, 0, None)))
        return found

    def _score_messages(self, total: int, usual: float) -> dict[int, float]:
        matches, sizes = self._matches, self._index.message_sizes(self._owners)
        scores: dict[int, float] = {}
        base, slope = _K1 * (1 - _B), _K1 * _B / usual
        weighed = [(_rarity(term.messages, total), term.counts) for term in matches.terms]
        if common := [_rarity(term.messages, total) for term in matches.terms if term.is_common]:
            weighed.append((sum(common), Counter(matches.exact)))
        for rarity, counts in weighed:
            weight = rarity * (_K1 + 1)
            for row, count in counts.items():
                if page := sizes.get(row >> PAGE_BITS):
                    score = weight * count / (count + base + slope * page[row & _POSITION])
                    scores[row] = scores.get(row, 0.0) + score
        for row in matches.verbatim & scores.keys():
            scores[row] *= _VERBATIM_WEIGHT
        if matches.allowed is None:
            return scores
        return {row: scores[row] for row in matches.allowed & scores.keys()}

    def _best_messages(self) -> dict[int, float]:
        by_page: dict[int, float] = {}
        for row, score in self._rows.items():
            if score > by_page.get(row >> PAGE_BITS, -1.0):
                by_page[row >> PAGE_BITS] = score
        best: dict[int, float] = {}
        for page, score in by_page.items():
            for owner in self._owners[page]:
                if score > best.get(owner[0], -1.0):
                    best[owner[0]] = score
        return best

    def _score_titles(self, terms: list[Term], total: int) -> dict[int, tuple[bool, float]]:
        """Score each title as a message of the usual length, and tell whether it is exact."""
        titles = self._matches.titles
        scores: defaultdict[int, float] = defaultdict(float)
        for term, titled in zip(self._matches.terms, titles, strict=True):
            rarity = _rarity(term.messages, total)
            for session in titled:
                scores[session] += rarity
        quoted = (titled for term, titled in zip(terms, titles, strict=True) if term.is_quoted)
        exact = set.intersection(*titles)
        return {s: (s in exact, scores[s]) for s in set(scores).intersection(*quoted)}

    def _add_titles(self) -> None:
        """Let titles count, and keep those that say more than their session's messages."""
        for session, (is_exact, score) in list(self._titles.items()):
            if session not in self.sessions or (is_exact and session not in self.exact):
                self.sessions[session] = max(self.sessions.get(session, 0.0), score)
                self.exact.update([session] if is_exact else [])
            else:
                del self._titles[session]
            self.sessions[session] += _TITLE_WEIGHT * score

    def _add_wholes(self, by_page: list[Counter[int]], total: int, usual: float) -> None:
        scores, sizes = self.sessions, self._index.session_sizes(self.sessions)
        base, slope = _K1 * (1 - _B), _K1 * _B / usual
        for term, pages in zip(self._matches.terms, by_page, strict=True):
            counts: dict[int, int] = {}
            for page, count in pages.items():
                for owner in self._owners.get(page, ()):
                    counts[owner[0]] = counts.get(owner[0], 0) + count
            # Where only some of the term's messages were read, they stand for the rest.
            read = len(term.counts) + term.is_common * len(self._matches.exact)
            having = len(counts) * term.messages / max(1, read)
            weight = _rarity(having, total) * (_K1 + 1)
            for session, count in counts.items():
                if session in scores:
                    scores[session] += weight * count / (count + base + slope * sizes[session])


def _page_counts(counts: Counter[int], more: Mapping[int, int]) -> Counter[int]:
    pages = Counter(more)
    pages.update([row >> PAGE_BITS for row in counts.elements()])
    return pages


def _rarity(having: float, total: int) -> float:
    having = min(having, total)
    return math.log(1 + (total - having + 0.5) / (having + 0.5))
