"""Short walks of history agree with whole ones, whatever the clocks said."""

import random

import pytest

from cly.store.git.batch import Batch
from cly.store.git.commits import Commit, write_commit
from cly.store.git.objects import EMPTY_TREE
from cly.store.git.reach import commits_since, history, is_ancestor


@pytest.mark.parametrize("clock", ["right", "stopped", "wrong"])
def test_a_short_walk_agrees_with_the_whole_history(tmp_path, clock):
    rng, objects, oids = random.Random(3), Batch(tmp_path), []
    for number in range(60):
        parents = rng.sample(oids[-6:], min(len(oids), rng.choice([0, 1, 1, 1, 1, 2, 2])))
        time = {"right": number, "stopped": 1, "wrong": rng.randrange(60)}[clock]
        oids.append(write_commit(objects, Commit(EMPTY_TREE, tuple(parents), time, f"{number}\n")))
    for _ in range(300):
        tip, base = rng.choices(oids, k=2)
        reached, known = history(objects, [tip]).keys(), history(objects, [base]).keys()
        found = commits_since(objects, tip, base).keys()
        assert reached - known <= found <= (reached if clock == "wrong" else reached - known)
        assert is_ancestor(objects, base, tip) == (base in reached)
    objects.close()
