"""Adding likeness in meaning to the scores of the words."""

import math
from collections.abc import Collection, Mapping

from cly.store.caches.text_index import PAGE_BITS
from cly.store.ranking.matches import Index
from cly.store.ranking.scores import Candidate, Conversation

# A message with none of the words is shown only from this cosine on.
_LEAST_LIKENESS = 0.25


def fused(
    index: Index, worded: list[Conversation], likeness: Mapping[int, float], *, may_add: bool
) -> list[Conversation]:
    """Add the two kinds of score, each in standard deviations from its mean.

    `likeness` has the cosine of the nearest message on each embedded page, by its row. Scores are
    added, not ranks, so that a kind which is sure of its answer prevails. A session that has no
    vectors yet counts as being as near in meaning as it is in words.
    """
    owners = index.owners(row >> PAGE_BITS for row in likeness)
    nearest: dict[int, Candidate] = {}
    for row in sorted(likeness, key=likeness.__getitem__):
        for owner in owners.get(row >> PAGE_BITS, ()):
            nearest[owner.session] = Candidate(False, likeness[row], row, owner)
    known = {each.session: each for each in worded}
    words = dict.fromkeys(nearest, 0.0) | {each.session: each.score for each in worded}
    word_mean, word_spread = _spread(words.values())
    mean, spread = _spread([each.score for each in nearest.values()])
    conversations = []
    for session, score in words.items():
        candidates = known[session].candidates if session in known else []
        by_words = by_meaning = (score - word_mean) / word_spread
        if near := nearest.get(session):
            by_meaning = (near.score - mean) / spread
            if may_add and near.score >= _LEAST_LIKENESS and by_meaning > by_words:
                # It is what raised this session, so it leads the messages that lack a word.
                is_exact = any(each.exact for each in candidates if each.row == near.row)
                others = [each for each in candidates if each.row != near.row]
                candidates = [*others, near._replace(exact=is_exact, score=math.inf)]
        if candidates:
            conversations.append(Conversation(session, by_words + by_meaning, candidates))
    return conversations


def _spread(scores: Collection[float]) -> tuple[float, float]:
    """Return the mean and the standard deviation, which is never 0."""
    mean = sum(scores) / max(1, len(scores))
    return mean, math.sqrt(sum((score - mean) ** 2 for score in scores) / max(1, len(scores))) or 1
