import random

import msgspec

from cly.store.caches.catalog import Catalog
from cly.store.caches.cursors import CursorRow


def save(catalog, state):
    """Return how many rows were written."""
    before = catalog.connection.total_changes
    catalog.cursors.save([CursorRow(b"key", "claude", "s", "stamp", state)])
    assert catalog.cursors.state(b"key") == state
    return catalog.connection.total_changes - before


def test_any_state_replaces_any_other():
    catalog, rng = Catalog(None), random.Random(1)
    for size in (0, 100_000, 3, 40_000, 0):
        save(catalog, rng.randbytes(size)), save(catalog, bytes(size))


def test_a_state_that_grows_in_two_places_is_written_in_part():
    catalog, rng = Catalog(None), random.Random(1)
    checksums = rng.randbytes(40_000)
    ids = {rng.randbytes(18).hex(): rng.getrandbits(32) for _ in range(10_000)}
    whole, later = save(catalog, msgspec.msgpack.encode([checksums, ids])), 0
    for _ in range(20):
        checksums += rng.randbytes(8)
        ids[rng.randbytes(18).hex()] = rng.getrandbits(32)
        later += save(catalog, msgspec.msgpack.encode([checksums, ids]))
    assert later / 20 < whole / 10
