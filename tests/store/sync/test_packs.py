"""A remote's packs are small, merge by themselves, and are trusted no further than their index."""

import json
import random
import time
import tracemalloc
from unittest import mock

import pytest
import zstandard
from msgspec.structs import replace

from cly.store.git.database import Database
from cly.store.sync.packs import check_pack
from cly.store.sync.records import PackIndex, decode_index, name_of
from tests.rig.devices import Device, Requests, expanded, remote_text
from tests.rig.fuzz import damaged, rounds
from tests.rig.git_hosts import BareRepository
from tests.rig.transcripts import ClaudeTranscript

pytestmark = pytest.mark.parametrize("place", ["folder"], indirect=True)


@pytest.fixture
def few_of_a_size(monkeypatch):
    monkeypatch.setattr("cly.store.sync.plan._MOST_OF_A_SIZE", 4)


def packs_in(place):
    return sorted(place.folder.glob("packs/*.pack*"))


def pack_bytes(place):
    return sum(pack.stat().st_size for pack in packs_in(place))


def index_of(pack):
    name = pack.name.partition(".")[0]
    return decode_index(pack.with_name(f"{name}.ids").read_bytes(), name, "")


def unnamed_packs(place):
    heads = (json.loads(head.read_text()) for head in place.folder.glob("heads/*"))
    named = {name for head in heads for name in head["packs"]}
    return {pack.name.partition(".")[0] for pack in packs_in(place)} - named


def in_format_1(place):
    place.folder.mkdir(exist_ok=True)
    (place.folder / "cly-remote.json").write_text('{"format":1,"encrypted":false}\n')


def formats_in(place):
    records = (
        data.partition(b"\n")[0] for key, data in place.files().items() if ".pack" not in key
    )
    return {json.loads(record)["format"] for record in records}


@pytest.mark.slow
def test_earlier_states_take_almost_no_room_also_after_an_erasure(place, tmp_path, few_of_a_size):
    a, b, rng = Device(tmp_path / "a", place), Device(tmp_path / "b", place), random.Random(1)
    regretted, transcript, sent = a.talk("regretted"), ClaudeTranscript(a), 0
    for number in range(16):
        transcript.turn(f"question {number}", rng.randbytes(1000).hex())
        sent += a.sync()["sent_bytes"]
    merged = max(packs_in(place), key=lambda pack: index_of(pack).objects)
    assert len(packs_in(place)) == 4 and merged.stat().st_size < sent / 8
    before = pack_bytes(place)
    a.do("erase", regretted.id, "--yes")
    assert pack_bytes(place) < before and "regretted" not in remote_text(place)
    assert "question 15" in remote_text(place)
    b.sync(), b.fsck()
    assert b.head() == a.head()


@pytest.mark.slow
def test_a_step_of_upkeep_is_bounded_and_other_devices_do_not_fetch_it(
    place, tmp_path, few_of_a_size, monkeypatch
):
    monkeypatch.setattr("cly.store.sync.packs.PACK_BYTES", 40_000)
    a, b = (Device(tmp_path / name, place) for name in "ab")
    deleted = 0
    for number in range(12):
        before = {pack: index_of(pack).expanded for pack in packs_in(place)}
        a.talk(f"talk {number}")
        deleted += a.sync()["deleted_packs"]
        assert sum(size for pack, size in before.items() if not pack.exists()) <= 40_000
        fresh = set(packs_in(place)) - before.keys()
        assert b.sync()["received_bytes"] == min(pack.stat().st_size for pack in fresh)
    assert deleted >= 8


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["cut before deleting", "both merge at once"])
def test_packs_that_were_left_behind_go_without_gc(
    place, tmp_path, few_of_a_size, mishap, monkeypatch
):
    a, b, c = (Device(tmp_path / name, place) for name in "abc")
    for number in range(4):
        a.talk(f"talk {number}"), a.sync()
    b.sync(), a.talk("from a"), b.talk("from b")
    if mishap == "cut before deleting":
        with monkeypatch.context() as patch:
            patch.setattr("cly.store.sync.exchange.Exchange._delete", lambda *_: None)
            a.sync()
    else:
        with Requests().overtaken_at(5, b.sync):
            a.sync()
        b.sync(), a.sync()
    b.sync()
    assert unnamed_packs(place)
    for device in (a, b):
        device.talk(f"more from {device.path.name}"), device.sync()
    a.sync()
    assert not unnamed_packs(place)
    c.sync(), c.do("verify", "--remote", "origin")
    assert len(c.listed()) == 8


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["folder", "host.git"])
def test_one_turn_reads_no_old_commit_even_beside_a_retired_device(
    place, tmp_path, kind, monkeypatch
):
    if kind == "host.git":
        place = BareRepository(tmp_path / kind)
    retired, a, b = (Device(tmp_path / name, place) for name in "rab")
    start = int(time.time())
    with mock.patch("time.time", lambda: start - 1000):
        retired.talk("long ago")
    retired.sync(), a.sync()
    commit = "commit refs/heads/main\ncommitter c <c@c> {} +0000\ndata 0\n{}\n"
    script = (commit.format(start - 300 + n, "from main^0\n" * (not n)) for n in range(200))
    a.run("git", "fast-import", "--quiet", cwd=a.library, stdin="".join(script))
    old = set(a.git("rev-list", "main~5", f"^{retired.head()}").split())
    transcript = a.talk("one")
    a.sync(), b.sync(), transcript.turn("two", "Ok."), b.talk("three")
    read, original = set(), Database.read_typed
    monkeypatch.setattr(Database, "read_typed", lambda *call: read.add(call[1]) or original(*call))
    a.sync(), b.sync(), a.sync(), a.sync(), b.sync()
    assert a.head() == b.head() and len(old) > 190
    assert a.head() in read and len(old & read) < 5


def test_a_pack_that_expands_past_its_stated_size_is_refused(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    (pack,), (head,) = packs_in(place), place.folder.glob("heads/*")
    index, stream = index_of(pack), zstandard.ZstdCompressor().compressobj()
    pieces = [expanded(pack.read_bytes()), *[bytes(1 << 20)] * 200]
    bomb = b"".join([*map(stream.compress, pieces), stream.flush()])
    restated = PackIndex(replace(index.facts, size=len(bomb)), index.rows).encode()
    for file in place.folder.glob("packs/*"):
        file.unlink()
    pack.with_name(f"{name_of(restated)}.ids").write_bytes(restated)
    pack.with_name(f"{name_of(restated)}.pack.zst").write_bytes(bomb)
    packs = {name_of(restated): len(bomb)}
    head.write_text(json.dumps(json.loads(head.read_text()) | {"packs": packs}))
    tracemalloc.start()
    try:
        assert b.do("sync", ok=False)["code"] == "remote-damaged"
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()
    assert b.listed() == []


def test_damage_to_a_pack_yields_only_sound_objects(place, tmp_path):
    a = Device(tmp_path / "a", place)
    a.talk("one"), a.sync()
    (pack,), copy = packs_in(place), tmp_path / "copy.pack"
    index, frame = index_of(pack), pack.read_bytes()

    def check(data):
        copy.write_bytes(data)
        entries, sound, is_whole = check_pack(copy, index, strict=True)
        stored = entries.read_bytes()
        return {each.oid: stored[each.offset :][: each.length] for each in sound}, is_whole

    whole, is_whole = check(frame)
    assert is_whole and whole.keys() == index.ids()
    for seed in range(rounds(100)):
        rng = random.Random(seed)
        inside = damaged(rng, expanded(frame))
        found, is_whole = check(zstandard.compress(inside))
        assert found.items() <= whole.items() and is_whole == (inside == expanded(frame))
        assert check(damaged(rng, frame))[0].items() <= whole.items()


@pytest.mark.slow
def test_a_remote_of_format_1_stays_so_until_it_is_upgraded(place, tmp_path, few_of_a_size):
    in_format_1(place)
    a, b, c = (Device(tmp_path / name, place) for name in "abc")
    regretted = a.talk("regretted")
    for number in range(5):
        a.talk(f"talk {number}"), a.sync()
    assert len(packs_in(place)) == 2
    b.sync(), a.do("erase", regretted.id, "--yes"), a.do("gc"), a.do("gc", "--upgrade", "--dry-run")
    (place.folder / "cly-remote.json").unlink()
    b.sync()
    assert formats_in(place) == {1} and {pack.suffix for pack in packs_in(place)} == {".pack"}
    for key in place.files():
        (place.folder / key).unlink()
    b.sync(), a.sync()
    assert formats_in(place) == {1}

    before = pack_bytes(place)
    a.do("gc", "--upgrade"), b.talk("later"), b.sync(), c.sync()
    assert formats_in(place) == {2} and {pack.suffix for pack in packs_in(place)} == {".zst"}
    assert pack_bytes(place) < before and len(c.listed()) == 6
    assert a.do("gc", "--local", "--upgrade", ok=False)["code"] == "usage"


@pytest.mark.slow
def test_an_upgrade_that_is_cut_anywhere_leaves_a_remote_that_recovers(place, tmp_path):
    in_format_1(place)
    a = Device(tmp_path / "a", place)
    a.talk("one"), a.sync(), a.talk("two"), a.sync()
    for number in range(100):
        with Requests().cut_at(number):
            is_done = a.do("gc", "--upgrade", ok=None)["ok"]
        fresh = Device(tmp_path / f"new{number}", place)
        fresh.sync("--pull")
        assert fresh.head() == a.head()
        if is_done:
            break
    assert formats_in(place) == {2} and len(packs_in(place)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--encrypt"]], ids=["plain", "encrypted"])
def test_the_release_keeps_its_remote_until_the_upgrade(place, tmp_path, released, options):
    old = Device(tmp_path / "old")
    ClaudeTranscript(old).turn("one", "Ok.")
    for command in (["remote", "add", "origin", place.url, *options], ["document"], ["sync"]):
        old.cly(*command, program=released)
    key = ["--key", old / ".config/cly/keys/origin.key"] * len(options)
    new = Device(tmp_path / "new", place, *key)
    new.sync("--no-refresh"), new.do("gc")
    ClaudeTranscript(old).turn("two", "Ok.")
    for command in (["document"], ["sync"], ["verify", "--remote", "origin"]):
        old.cly(*command, program=released)
    new.do("gc", "--upgrade")
    assert new.prompts() == {"one", "two"}
    files = place.files()
    for command in (["sync"], ["gc"], ["verify", "--remote", "origin", "--repair"]):
        assert old.json(*command, program=released, status=None)["code"] == "format-too-new"
    assert place.files() == files
    (place.folder / "cly-remote.json").unlink()
    assert old.json("sync", program=released, status=None)["code"] == "format-too-new"
