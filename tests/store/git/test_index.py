import io
import random

import pytest
from dulwich.pack import write_pack_index_v2

from cly.store.git.batch import Place
from cly.store.git.index import PackIndex, encode_index
from cly.store.git.packed import Packed


def random_places(rng, count):
    """A third of the offsets need the table of 64-bit ones."""
    return {
        rng.randbytes(20).hex(): Place(rng.randrange(12, 3 << 30), 1, rng.getrandbits(32))
        for _ in range(count)
    }


@pytest.mark.parametrize("count", [0, 1, 2000])
def test_index_is_what_dulwich_writes_and_finds_each_object(tmp_path, count):
    rng = random.Random(count)
    places, checksum, expected = random_places(rng, count), rng.randbytes(20), io.BytesIO()
    listing = sorted((bytes.fromhex(oid), at.offset, at.crc) for oid, at in places.items())
    write_pack_index_v2(expected, listing, checksum)

    assert encode_index(places, checksum) == expected.getvalue()

    (tmp_path / "p.idx").write_bytes(expected.getvalue())
    index = PackIndex(tmp_path / "p.pack")
    assert [index.offset_of(name) for name, _, _ in listing] == [at for _, at, _ in listing]
    assert index.offset_of(rng.randbytes(20)) is None


def test_bytes_that_span_two_names_are_no_name(tmp_path):
    first, second = "07" * 10 + "0708" * 5, "0709" * 10
    places = {first: Place(12, 1, 0), second: Place(13, 1, 0)}
    (tmp_path / "p.idx").write_bytes(encode_index(places, bytes(20)))

    assert first[20:] + second[:20] not in Packed([tmp_path / "p.pack"])


@pytest.mark.parametrize("length", [0, 5, 1000, 1100])
def test_an_index_that_is_cut_short_counts_as_empty(tmp_path, length):
    places = random_places(random.Random(1), 50)
    (tmp_path / "p.idx").write_bytes(encode_index(places, bytes(20))[:length])

    assert not any(oid in Packed([tmp_path / "p.pack"]) for oid in places)
