"""Damage is found, named and mended."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from cly.store.git.pack import pack_listing
from tests.rig.devices import Device
from tests.rig.fuzz import rounds
from tests.store.by_hand import HOSTILE, commit_by_hand, review


@pytest.fixture
def device(tmp_path):
    device = Device(tmp_path / "a")
    device.first, device.second = device.talk("one"), device.talk("two")
    device.first.turn("three", "yes"), device.do("document")
    device.folder = f"sessions/claude/2026-03/{device.first.id}"
    return device


def packs(device):
    return sorted((device.library / ".git/objects/pack").glob("*.pack"))


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x55
    path.chmod(0o600)
    path.write_bytes(data)


def corrupt(device, revision):
    oid = device.git("rev-parse", revision)
    for pack in packs(device):
        for offset in [at for at, each, _ in pack_listing(pack) if each == oid]:
            flip(pack, offset + 8)


def assert_mended(device, *options, prompts=("one", "two", "three")):
    assert device.do("verify", ok=False)["code"] == "library-damaged"
    assert device.do("verify", "--repair", *options)["repaired"]
    device.do("verify"), device.fsck()
    assert device.prompts() == set(prompts)


def test_a_sound_library_and_an_absent_one_pass(device, home):
    assert "is sound" in device.cly("verify").out
    assert home.json("verify")["objects"] == 0 and not home.library.exists()


@pytest.mark.parametrize(
    "revision", ["main:{}/prose/0000/0000.jsonl", "main~1:{}/prose/0000/0000.md"]
)
def test_a_page_of_any_age_is_named_and_grown_again_from_the_source(device, revision):
    head = device.head()
    corrupt(device, revision.format(device.folder))
    assert device.do("verify", ok=False)["damaged_sessions"] == [f"claude:{device.first.id}"]
    assert_mended(device)
    assert device.head() == head


@pytest.mark.parametrize("revision", ["main", "main~1", "main:sessions", "main~1:{}/session.json"])
def test_a_remote_gives_back_any_object(device, tmp_path, revision):
    head = device.head()
    device.do("remote", "add", "origin", tmp_path / "remote"), device.sync()
    shutil.rmtree(device / ".claude")
    corrupt(device, revision.format(device.folder))
    assert_mended(device)
    assert device.head() == head


def test_a_library_that_lost_every_pack_is_made_again_from_the_sources(device):
    for pack in packs(device):
        pack.unlink()
    assert len(device.do("verify", ok=False)["damaged_sessions"]) == 2
    assert_mended(device)


@pytest.mark.parametrize("revision", ["main~2", "main^{tree}"])
def test_a_repair_from_the_sources_stores_nothing_that_was_erased(device, revision):
    secret = device.talk("zanzibar")
    device.do("erase", secret.id, "--yes"), device.talk("four")
    corrupt(device, revision)
    assert_mended(device, prompts=["one", "two", "three", "four"])
    assert "zanzibar" not in device.everything_stored()


def test_a_lost_review_is_given_up_only_on_request(device):
    review(device, device.first.id, "A costly review")
    (copy,) = device.library.glob("reviews/*")
    corrupt(device, f"main:reviews/{copy.name}/text")
    assert "--drop-damaged" in device.do("verify", "--repair", ok=False)["hint"]
    assert any(
        "reviews" in each for each in device.do("verify", "--repair", "--drop-damaged")["actions"]
    )


def test_a_lost_branch_is_not_set_back_to_what_an_older_catalog_saw(device, tmp_path):
    shutil.copytree(device.library / ".cache", tmp_path / "older")
    device.talk("four").path.unlink()
    shutil.rmtree(device.library / ".cache")
    shutil.copytree(tmp_path / "older", device.library / ".cache")
    (device.library / ".git/refs/heads/main").write_bytes(b"")
    assert_mended(device, prompts=["one", "two", "three", "four"])


@pytest.mark.parametrize("catalog", ["lost", "from before"])
def test_an_unfinished_erasure_waits_for_a_lost_branch_and_is_then_finished(
    device, tmp_path, catalog
):
    shutil.rmtree(device / ".claude")
    shutil.copytree(device.library / ".cache", tmp_path / "older")
    # By its time alone, the commit from before the erasure would be the newest.
    with mock.patch("cly.store.erasure.erase.purge_if_owed"), mock.patch("time.time", lambda: 9):
        device.do("erase", device.second.id, "--yes")
    (device.library / ".git/refs/heads/main").unlink()
    shutil.rmtree(device.library / ".cache")
    if catalog == "from before":
        shutil.copytree(tmp_path / "older", device.library / ".cache")
    assert device.json("gc", status=1)["code"] == "library-damaged"
    assert_mended(device, prompts=["one", "three"])
    assert "About two" not in device.everything_stored()


def test_an_erasure_spares_a_pack_that_lost_its_index(device):
    device.do("gc")
    (pack,) = packs(device)
    page = device.git("rev-parse", f"main:{device.folder}/native/transcript.jsonl/0000/0000")
    listed = device.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    words = ("git", "pack-objects", "--window=0", "--no-reuse-delta", ".git/objects/pack/pack")
    lonely, _ = (
        device.run(*words, cwd=device.library, stdin="\n".join([*some, ""])).out.strip()
        for some in ([page], {*listed} - {page})
    )
    for lost in (pack, pack.with_suffix(".idx"), pack.with_name(f"pack-{lonely}.idx")):
        lost.unlink()
    shutil.rmtree(device / ".claude")
    assert device.do("erase", device.second.id, "--yes", ok=False)["code"] == "library-damaged"
    assert_mended(device, prompts=["one", "three"])
    assert "About two" not in device.everything_stored()


def test_what_is_nowhere_else_is_given_up_only_on_request(device):
    shutil.rmtree(device / ".claude")
    head = device.head()
    corrupt(device, f"main:{device.folder}/prose/0000/0000.jsonl")
    assert "--drop-damaged" in device.do("verify", "--repair", ok=False)["hint"]
    assert device.head() == head
    assert_mended(device, "--drop-damaged", prompts=["one", "two"])


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["lost-index", "torn-index", "torn-branch", "lost-branch"])
def test_indexes_and_the_branch_are_rebuilt_from_the_packs(device, harm):
    shutil.rmtree(device / ".claude")
    device.do("gc")
    head, (pack,) = device.head(), packs(device)
    path = pack.with_suffix(".idx") if "index" in harm else device.library / ".git/refs/heads/main"
    path.unlink()
    if "torn" in harm:
        path.write_bytes(b"torn")
        shutil.rmtree(device.library / ".cache")
    assert_mended(device)
    assert device.head() == head


@pytest.mark.parametrize("harm", ["row", "bytes", "derived"])
def test_a_wrong_cache_is_found(device, harm):
    (cache,) = (device.library / ".cache").glob("catalog-*.sqlite")
    if harm == "row":
        with closing(sqlite3.connect(cache)) as connection, connection:
            connection.execute("DELETE FROM sessions WHERE session_id = ?", [device.first.id])
    elif harm == "bytes":
        cache.write_bytes(b"junk" * 2000)
    else:
        flip(device.library / f"{device.folder}.md", -5)
    assert [each["kind"] for each in device.do("verify", ok=False)["problems"]] == ["cache"]
    assert_mended(device)


@pytest.mark.slow
@pytest.mark.parametrize("breach", ["misplaced", "no-prose", "no-native", "no-library"])
def test_a_broken_invariant_is_found(tmp_path, breach):
    device = Device(tmp_path / "a")
    device.talk("one")
    commit_by_hand(device, HOSTILE[breach])
    assert [each["kind"] for each in device.do("verify", ok=False)["problems"]] == ["tree"]
    assert_mended(device, "--drop-damaged", prompts=["one"])


@pytest.mark.parametrize("seed", range(rounds(3)))
def test_any_changed_byte_or_cut_is_found_and_mended(device, seed):
    rng = random.Random(seed)
    if seed % 3 == 0:
        device.do("gc")
    path = rng.choice(packs(device)).with_suffix(rng.choice([".pack", ".pack", ".idx"]))
    offset = rng.randrange(path.stat().st_size)
    if rng.random() < 0.3:
        os.truncate(path, offset)
    else:
        flip(path, offset)
    assert_mended(device)
