"""Add likeness in meaning to the scores of the words."""

import math
from collections.abc import Collection, Mapping

from cly.store.caches.text_index import PAGE_BITS
from cly.store.ranking.matches import Index, Owner

# A message with none of the words is shown only from this cosine on.
_LEAST_LIKENESS = 0.25


def fused(
    index: Index, by_words: Mapping[int, float], likeness: Mapping[int, float], *, may_add: bool
) -> tuple[dict[int, float], dict[int, tuple[int, Owner]]]:
    """Return the sessions' scores, and the row of the message that raised each by its meaning.

    `likeness` has the cosine of the nearest message on each embedded page, by its row. Both kinds
    of score are put into standard deviations from their mean and added. Unlike with ranks, a kind
    that is sure of its answer then prevails. A session that has no vectors yet counts as being as
    near in meaning as it is in words.
    """
    owners = index.owners(row >> PAGE_BITS for row in likeness)
    rows = sorted(likeness, key=likeness.__getitem__)
    nearest = {o[0]: (row, o) for row in rows for o in owners.get(row >> PAGE_BITS, ())}
    words = {**dict.fromkeys(nearest, 0.0), **by_words}
    word_mean, word_spread = _spread(words.values())
    mean, spread = _spread([likeness[row] for row, _ in nearest.values()])
    scores, raised = {}, {}
    for session, score in words.items():
        in_words = in_meaning = (score - word_mean) / word_spread
        if near := nearest.get(session):
            in_meaning = (likeness[near[0]] - mean) / spread
            is_news = in_meaning > in_words or session not in by_words
            if may_add and is_news and likeness[near[0]] >= _LEAST_LIKENESS:
                raised[session] = near
        if session in by_words or session in raised:
            scores[session] = in_words + in_meaning
    return scores, raised


def _spread(scores: Collection[float]) -> tuple[float, float]:
    """Return the mean and the standard deviation, which is never 0."""
    mean = sum(scores) / max(1, len(scores))
    return mean, math.sqrt(sum((score - mean) ** 2 for score in scores) / max(1, len(scores))) or 1
