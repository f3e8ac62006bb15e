"""Compaction changes no object and strands no device."""

import itertools
import random

import pytest

from cly.store.git.delta import _from_quoted, _instructions, _varint
from cly.store.git.objects import BLOB, TREE
from tests.rig.devices import Device, Requests
from tests.rig.transcripts import ClaudeTranscript

folder_only = pytest.mark.parametrize("place", ["folder"], indirect=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "place",
    ["folder", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("seaweedfs", "sftp"))],
    indirect=True,
)
def test_one_smaller_pack_holds_the_same_objects(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    transcript, rng = ClaudeTranscript(a), random.Random(1)
    for number in range(6):
        transcript.turn(f"question {number}", rng.randbytes(1500).hex())
        a.do("document"), a.sync("--push")
    a.run("git", "hash-object", "-w", "--stdin", cwd=a.library, stdin="kept by hand")
    objects, files = a.git("cat-file", "--batch-all-objects", "--batch-check"), place.files()
    assert a.do("gc", "--dry-run")["remotes"][0]["deleted_packs"] == 6 and place.files() == files
    done = a.do("gc")
    assert (done["packs_before"], done["packs_after"]) == (6, 1)
    assert done["bytes_after"] < done["bytes_before"] / 2
    assert a.git("cat-file", "--batch-all-objects", "--batch-check") == objects
    assert sum(key.endswith(".pack.zst") for key in place.files()) == 1
    files = place.files()
    assert a.do("gc")["bytes_after"] == done["bytes_after"] and place.files() == files
    a.fsck(), a.do("verify"), b.sync()
    assert b.head() == a.head()


@pytest.mark.slow
@folder_only
def test_two_devices_that_compact_at_once_lose_nothing(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    for number in itertools.count():
        a.talk(f"a {number}"), a.sync(), b.talk(f"b {number}"), b.sync()
        with Requests().overtaken_at(number, lambda: b.do("gc")) as requests:
            a.do("gc")
        fresh = Device(tmp_path / f"new{number}", place)
        fresh.sync("--pull")
        assert len(fresh.listed()) == 2 * number + 2
        if not requests.fired:
            break


@folder_only
def test_a_reader_whose_packs_vanish_reads_the_heads_again(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    for prompt in ("one", "two"):
        a.talk(prompt), a.sync()
    with Requests().overtaken_at(6, lambda: a.do("gc")) as requests:
        b.sync()
    assert requests.keys[6].endswith(".pack.zst") and b.prompts() == {"one", "two"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", [BLOB, TREE])
def test_a_delta_gives_its_object_back(kind):
    from dulwich.pack import apply_delta

    rng = random.Random(3)
    for _ in range(200):
        records = [rng.randbytes(rng.choice([0, 5, 300, 70_000])) + b"\n" for _ in range(4)]
        base, data = (b"".join(rng.choices(records, k=3))[: rng.choice([None, -1])] for _ in "12")
        for steps in (_instructions(kind, data, base), _from_quoted(data, base)):
            delta = b"".join([_varint(len(base)), _varint(len(data)), *steps])
            assert b"".join(apply_delta(base, delta)) == data
