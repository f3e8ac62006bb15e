"""Fitting a conversation into a budget."""

import random

from cly.restore.transplant.shortening import shorten
from cly.store.model import Message


def test_shortening_keeps_both_ends_within_the_budget_and_says_so():
    rng = random.Random(1)
    for _ in range(300):
        sizes = [rng.choice([1, 50, 700, 9000]) for _ in range(rng.randint(1, 20))]
        messages = [Message(str(n), "user", None, "x" * size) for n, size in enumerate(sizes)]
        budget = rng.choice([1000, 5000, 50_000])

        kept, omitted, is_shortened = shorten(messages, budget, "")

        assert sum(each.content.count("x") for each in kept) <= budget
        assert (kept[0].id, kept[-1].id) == ("0", messages[-1].id)
        assert len([each for each in kept if each.id != "gap"]) + omitted == len(messages)
        is_marked = any("Shortened" in each.content for each in kept)
        assert is_shortened == is_marked == (kept != messages)
