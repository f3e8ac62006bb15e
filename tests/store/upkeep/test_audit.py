"""Damage on a remote is found and mended."""

import itertools
import shutil

import pytest
import zstandard

from cly.store.git.objects import BLOB, Node
from cly.store.sync.records import decode_index
from tests.rig.devices import Device, expanded, remote_text
from tests.store.by_hand import commit_by_hand, review
from tests.store.erasure.test_redact import SECRET, add_rule

pytestmark = pytest.mark.parametrize("place", ["folder"], indirect=True)


def corrupt(place, device, path):
    """Spoil one object, and keep the pack's size and its other objects."""
    blob = device.git("rev-parse", f"main:{path}")
    for file in place.folder.glob("packs/*.ids"):
        index, pack = decode_index(file.read_bytes(), file.stem, ""), file.with_suffix(".pack.zst")
        if index.has(blob):
            before = itertools.takewhile(lambda row: row[0] != blob, index.entries())
            data = bytearray(expanded(pack.read_bytes()))
            data[12 + sum(length for _, length in before) + 12] ^= 0xFF
            frame = zstandard.compress(data, 19)
            gap = index.facts.size - len(frame) - 8
            pack.write_bytes(frame + b"\x50\x2a\x4d\x18" + gap.to_bytes(4, "little") + bytes(gap))


@pytest.mark.parametrize("suffix", [".pack.zst", ".ids", ".json"])
def test_a_corrupt_file_is_refused_and_sent_again(place, tmp_path, suffix):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    (file,) = place.folder.glob(f"*/*{suffix}")
    data = bytearray(file.read_bytes())
    for at in range(len(data) // 2, len(data) // 2 + 32):  # One byte may lie between two objects.
        data[at] ^= 0xFF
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
    corrupt(place, a, f"sessions/claude/2026-03/{lost.id}/prose/0000/0000.md")
    found = b.do("verify", "--remote", "origin", ok=False)["remote"]
    assert found["damaged_sessions"] == [f"claude:{lost.id}"]
    b.do("verify", "--remote", "origin", "--repair")
    b.sync(), c.sync()
    assert b.prompts() == c.prompts() == {"two"}
    a.sync(), c.sync()
    assert c.prompts() == {"one", "two"}


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["head", "review"])
def test_a_salvage_brings_erasures_redactions_and_reviews_to_a_library_in_use(
    place, tmp_path, harm
):
    lost, heir = (Device(tmp_path / name, place) for name in ("lost", "heir"))
    erased, kept = lost.talk("zanzibar"), lost.talk(SECRET)
    lost.sync(), heir.sync("--pull"), heir.talk("own")
    review(lost, kept.id, "First review"), review(lost, kept.id, "Second review")
    lost.do("erase", erased.id, "--yes"), add_rule(lost), lost.do("redact", "--rewrite", "--yes")
    reviews = lost.git("ls-tree", "--name-only", "main:reviews").split()
    if harm == "head":
        next(place.folder.glob("heads/*")).unlink()
    else:
        corrupt(place, lost, f"reviews/{reviews.pop()}/text")
    assert erased.id in str(heir.json("verify", "--remote", "origin", "--repair")["remote"])
    assert heir.prompts() == {"own", "[REDACTED:custom]"}
    assert heir.git("ls-tree", "--name-only", "main:reviews").split() == reviews
    assert heir.git("rev-parse", "main:receipts") == lost.git("rev-parse", "main:receipts")
    heir.do("erase", "--held", "--yes"), heir.sync(), heir.fsck()
    stored = heir.everything_stored() + remote_text(place)
    assert "zanzibar" not in stored and SECRET not in stored


def test_a_salvage_does_not_bring_back_what_was_erased_here(place, tmp_path):
    lost, heir = (Device(tmp_path / name, place) for name in ("lost", "heir"))
    erased = lost.talk("zanzibar")
    lost.sync(), heir.sync("--pull"), lost.talk("later")
    hurt = lost.talk("hurt")
    lost.sync(), corrupt(place, lost, f"sessions/claude/2026-03/{hurt.id}/session.json")
    heir.do("remote", "remove", "origin"), heir.do("erase", erased.id, "--yes")
    heir.do("remote", "add", "origin", place.url)
    heir.do("verify", "--remote", "origin", "--repair"), heir.fsck()
    assert heir.prompts() == {"later"} and "zanzibar" not in heir.everything_stored()


def test_a_salvage_names_a_lost_tombstone_and_follows_the_others(place, tmp_path):
    lost, heir = (Device(tmp_path / name, place) for name in ("lost", "heir"))
    one, two = lost.talk("one").id, lost.talk("two").id
    lost.sync(), heir.sync("--pull"), lost.do("erase", one, two, "--yes")
    corrupt(place, lost, f"tombstones/claude/{one}.json")
    repaired = heir.do("verify", "--remote", "origin", "--repair")["remote"]
    assert f"{one}.json is lost" in str(repaired["actions"])
    assert heir.prompts() == {"one"}


def test_a_salvage_says_when_it_cannot_repeat_a_redaction(place, tmp_path):
    lost, heir = (Device(tmp_path / name, place) for name in ("lost", "heir"))
    session = lost.talk(SECRET).id
    lost.sync(), heir.sync("--pull"), lost.talk("later")
    add_rule(lost), lost.do("redact", "--rewrite", "--yes")
    corrupt(place, lost, f"sessions/claude/2026-03/{session}/prose/0000/0000.md")
    repaired = heir.do("verify", "--remote", "origin", "--repair")["remote"]
    assert "run `cly redact`" in str(repaired["actions"])
    assert heir.prompts() == {SECRET, "later"}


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
