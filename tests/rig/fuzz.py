"""How long the seeded fuzz tests run, and the damage that they do to good input."""

import json
import os

import pytest

_FACTOR = int(os.environ.get("CLY_FUZZ_ROUNDS", "1"))
_ODD_VALUES = [None, True, -1, 0, 2**63, 1.5, "", "../x", "\0", "é" * 300, [], [[]], {}, {"a": 1}]


def rounds(quick):
    """`quick` in an ordinary run, and N times as many with CLY_FUZZ_ROUNDS=N."""
    return quick * _FACTOR


def seeds(count):
    """For a test that takes seconds: the first seed is in the default suite, the rest are slow."""
    return [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, count))]


def damaged(rng, data):
    """The bytes with a stretch changed, removed or repeated, or with their end cut off."""
    start = rng.randrange(len(data))
    end = start + rng.randint(1, 20)
    middle = rng.choice([b"", rng.randbytes(end - start), data[start:end] * 2, b"[" * 5000])
    return data[:start] if rng.random() < 0.1 else data[:start] + middle + data[end:]


def misshapen(rng, data):
    """Still JSON, with one field gone or holding something odd."""
    parent = document = json.loads(data)
    key = rng.choice(list(parent))
    while isinstance(parent[key], dict) and parent[key] and rng.random() < 0.7:
        parent = parent[key]
        key = rng.choice(list(parent))
    parent[key] = rng.choice(_ODD_VALUES)
    if rng.random() < 0.2:
        del parent[key]
    return json.dumps(document).encode()
