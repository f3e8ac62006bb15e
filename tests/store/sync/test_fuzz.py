"""A remote's small files, damaged at random: a sync answers clearly and loses nothing."""

import json
import random
import shutil
import zlib

import msgspec
import pytest

from cly.store.errors import ClyError
from cly.store.git.batch import encode_entry
from cly.store.git.entries import is_entry_of
from cly.store.git.objects import BLOB, object_id
from cly.store.sync.records import Head, decode_index, decode_record, name_of
from cly.store.tree.invariants import check_tree
from tests.rig.devices import Device
from tests.rig.fuzz import damaged, misshapen, rounds


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["heads/*.json", "cly-remote.json", "packs/*.ids"])
def test_damaged_remote_files(tmp_path, pattern):
    machines = tmp_path / "machines"
    remote, good = machines / "remote", tmp_path / "good"
    writer, reader = Device(machines / "writer"), Device(machines / "reader")
    for device, prompt in ((writer, "theirs"), (reader, "mine")):
        device.do("remote", "add", "origin", remote)
        device.talk(prompt)
    writer.sync()
    shutil.copytree(machines, good)
    [path] = remote.glob(pattern)
    original, refusals = path.read_bytes(), 0
    for seed in range(rounds(12)):
        rng = random.Random(seed)
        spoil = misshapen if path.suffix == ".json" and seed % 2 else damaged
        path.write_bytes(spoil(rng, original))
        refusals += not reader.do("sync", "--pull", ok=None)["ok"]
        assert {"mine"} <= reader.prompts() <= {"mine", "theirs"}, seed
        path.write_bytes(original)
        reader.sync()
        assert reader.prompts() == {"mine", "theirs"}, seed
        reader.fsck()
        shutil.rmtree(machines)
        shutil.copytree(good, machines)
    assert refusals or path.name == "cly-remote.json"  # A torn mark is simply written again.


def test_an_entry_that_inflates_past_its_size_is_refused():
    oid = object_id(BLOB, b"0")
    assert is_entry_of(oid, encode_entry(BLOB, b"0"))
    assert not is_entry_of(oid, b"\x31" + zlib.compress(b"0" * 50_000_000))
    assert not is_entry_of(oid, encode_entry(BLOB, b"0") + b"\0")
    large = random.Random(1).randbytes(9 << 20)
    assert is_entry_of(object_id(BLOB, large), encode_entry(BLOB, large))


def test_mutated_records_are_refused_or_read():
    rng, oid = random.Random(5), object_id(BLOB, b"text\n" * 9)
    head = Head(device="0" * 16, sequence=1, nonce="", commit=oid, epoch="", packs={"a" * 32: 1})
    facts = {"format": 1, "salt": "", "size": 1, "device": "0" * 16, "commit": oid}
    index = json.dumps(facts | {"epoch": "", "tight": True}).encode() + b"\n" + bytes(48)
    parsers = {
        msgspec.json.encode(head): lambda data: decode_record(data, Head, "it"),
        index: lambda data: list(decode_index(data, name_of(data), "it").entries()),
        b"100644 name\0" + bytes.fromhex(oid): lambda data: check_tree(oid, data),
        encode_entry(BLOB, b"text\n" * 9): lambda data: is_entry_of(oid, data),
    }
    refused = 0
    for sample, parse in parsers.items():
        parse(sample)
        for _ in range(rounds(500)):
            at = rng.randrange(len(sample))
            try:
                parse(
                    sample[:at] + rng.randbytes(rng.randrange(3)) + sample[at + rng.randrange(9) :]
                )
            except ClyError:
                refused += 1
    assert refused > 500
