"""Damage on a remote is found and mended."""

import itertools
import shutil

import pytest

from cly.store.git.objects import BLOB, Node
from cly.store.sync.records import decode_index
from tests.rig.devices import Device
from tests.store.by_hand import commit_by_hand

pytestmark = pytest.mark.parametrize("place", ["folder"], indirect=True)


@pytest.mark.parametrize("suffix", [".pack", ".ids", ".json"])
def test_a_corrupt_file_is_refused_and_sent_again(place, tmp_path, suffix):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    (file,) = place.folder.glob(f"*/*{suffix}")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 0xFF
    file.write_bytes(data)
    assert b.do("sync", ok=False)["code"] == "remote-damaged"
    assert b.listed() == []
    assert a.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"
    a.do("verify", "--remote", "origin", "--repair")
    b.sync(), b.fsck()
    assert b.prompts() == {"one"}


def test_what_is_whole_is_salvaged_when_the_only_other_device_is_lost(place, tmp_path):
    a, b, c = (Device(tmp_path / name, place) for name in "abc")
    lost = a.talk("one")
    a.talk("two"), a.sync()
    blob = a.git("rev-parse", f"main:sessions/claude/2026-03/{lost.id}/prose/0000/0000.md")
    (pack,) = place.folder.glob("packs/*.pack")
    index = decode_index(pack.with_suffix(".ids").read_bytes(), pack.stem, "")
    before = itertools.takewhile(lambda row: row[0] != blob, index.entries())
    data = bytearray(pack.read_bytes())
    data[12 + sum(length for _, length in before) + 9] ^= 0xFF
    pack.write_bytes(data)
    found = b.do("verify", "--remote", "origin", ok=False)["remote"]
    assert found["damaged_sessions"] == [f"claude:{lost.id}"]
    b.do("verify", "--remote", "origin", "--repair")
    b.sync(), c.sync()
    assert b.prompts() == c.prompts() == {"two"}
    a.sync(), c.sync()
    assert c.prompts() == {"one", "two"}


def test_a_history_that_sync_refuses_is_found_by_verify_and_salvaged(place, tmp_path):
    lost, heir = (Device(tmp_path / name, place) for name in ("lost", "heir"))
    lost.talk("one")
    commit_by_hand(lost, lambda objects, blob, own: ("my notes.md", Node(BLOB, blob)))
    lost.sync()
    assert heir.do("sync", ok=False)["code"] == "remote-damaged"
    assert heir.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"
    heir.do("verify", "--remote", "origin", "--repair"), heir.sync()
    assert heir.prompts() == {"one"}


def test_verify_does_not_call_an_emptied_remote_sound(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    shutil.rmtree(place.folder)
    assert a.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"
    a.do("verify", "--remote", "origin", "--repair"), b.sync()
    assert b.prompts() == {"one"}
