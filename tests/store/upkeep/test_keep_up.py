"""Upkeep runs by itself, holds nobody up, and its deltas last."""

import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from cly.store.errors import LibraryDamaged
from cly.store.git.backlog import PACK_BYTES, is_raw, of_like_size
from cly.store.git.chains import Chains, Link, later_states
from cly.store.git.upkeep_due import is_upkeep_due
from cly.store.library import Library
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.waiting import wait_until


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path / "device")


def grow(device, rounds, transcript=None):
    transcript = transcript or ClaudeTranscript(device, "long")
    rng = random.Random(str(transcript.clock))
    for _ in range(rounds):
        transcript.turn("question", rng.randbytes(600).hex())
        device.do("document")
    return transcript


def packs(device):
    return sorted((device.library / ".git/objects/pack").glob("*.pack"))


def stored(device):
    return sum(pack.stat().st_size for pack in packs(device))


def objects(device):
    return device.git("cat-file", "--batch-all-objects", "--batch-check")


def deltas(device):
    listing = device.git("cat-file", "--batch-all-objects", "--batch-check=%(deltabase)")
    return sum(base != "0" * 40 for base in listing.split())


@pytest.mark.slow
def test_a_capture_starts_upkeep_where_no_service_runs(device):
    transcript = grow(device, 15)
    before = stored(device)
    del device.env["CLY_UPKEEP"]
    transcript.turn("one", "more")
    device.cly("document")

    workshop = device.library / ".git/cly-upkeep"
    wait_until(lambda: len(packs(device)) == 1 and not workshop.exists())
    assert stored(device) < before / 3
    assert device.git("rev-list", "--count", "main") == "16"
    device.fsck(), device.do("verify")


@pytest.mark.slow
def test_states_in_earlier_steps_become_deltas_and_no_object_is_dropped(device):
    transcript = None
    for _ in range(8):
        transcript = grow(device, 2, transcript)
        before = objects(device)
        device.keep_up()
        assert objects(device) == before
    assert len(packs(device)) < 4
    stepwise = stored(device)
    device.do("gc")
    assert stepwise < stored(device) * 2 < transcript.path.stat().st_size * 6
    device.fsck(), device.do("verify")


def test_deltas_outlast_an_erasure(device):
    device.talk("DOOMED-TEXT", "tiny")
    grow(device, 12)
    device.keep_up()
    size, count = stored(device), deltas(device)
    device.do("erase", "tiny", "--yes")

    assert stored(device) < size and deltas(device) > count * 0.8
    assert "DOOMED-TEXT" not in device.everything_stored()
    device.fsck(), device.do("verify")


def test_a_delta_outlives_its_redacted_base(device):
    transcript = grow(device, 3).turn("hunter-two", "noted")
    grow(device, 2, transcript)
    device.keep_up()
    device.configure('[redaction]\npatterns = ["hunter-two"]\n')
    device.do("redact", "--rewrite", "--yes")

    assert "hunter-two" not in device.everything_stored() and deltas(device)
    device.fsck(), device.do("verify")


def test_a_capture_goes_through_while_a_merge_is_written(device):
    grow(device, 3)
    device.keep_up(meanwhile=lambda: device.talk("meanwhile"))

    assert "meanwhile" in device.prompts() and not any(map(is_raw, packs(device)))
    device.fsck()


def test_a_merge_does_not_bring_back_what_was_erased_meanwhile(device):
    device.talk("DOOMED-TEXT", "tiny"), device.talk("kept")

    def erase():
        device.do("erase", "tiny", "--yes")
        assert "DOOMED-TEXT" not in device.everything_stored()

    device.keep_up(meanwhile=erase)
    assert "DOOMED-TEXT" not in device.everything_stored() and device.prompts() == {"kept"}
    device.fsck()


def test_a_merge_needs_no_more_room_than_its_packs_and_waits_for_that_much(device, monkeypatch):
    grow(device, 4)
    sources = packs(device)
    room = sum(file.stat().st_size for file in sources[0].parent.iterdir())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    free = room - 1
    with pytest.raises(OSError, match="No space"):
        device.keep_up()
    assert packs(device) == sources

    free, used = room, []
    workshop = device.library / ".git/cly-upkeep"
    device.keep_up(meanwhile=lambda: used.extend(f.stat().st_size for f in workshop.iterdir()))
    assert 0 < sum(used) < room


def test_damage_stops_upkeep_and_delays_its_next_start(device, monkeypatch):
    monkeypatch.setattr("cly.store.git.upkeep_due._RAW_PACKS_DUE", 2)
    grow(device, 2)
    sources = packs(device)
    content = bytearray(sources[0].read_bytes())
    content[40] ^= 1
    sources[0].write_bytes(content)
    with Library(device.library) as library:
        assert is_upkeep_due(library.objects)
        with pytest.raises(LibraryDamaged):
            device.keep_up()
        assert packs(device) == sources and not is_upkeep_due(library.objects)


def test_an_erasure_starts_no_upkeep_on_the_packs_that_it_replaces(device, monkeypatch):
    device.talk("one", "tiny"), device.talk("two")
    started = []
    monkeypatch.setattr("cly.store.git.upkeep_due._RAW_PACKS_DUE", 1)
    monkeypatch.setattr(
        "cly.store.transaction.start_detached", lambda _, *words: started.append(words)
    )
    device.env["CLY_UPKEEP"] = "1"
    device.do("erase", "tiny", "--yes")
    assert started == []
    device.talk("three")
    assert started == [("_upkeep", str(device.library))]


def test_each_byte_is_copied_few_times_and_packs_stay_few():
    weights, copied = [], 0
    for _ in range(5000):
        weights = sorted([*weights, 200_000])
        while chosen := of_like_size({Path(str(n)): w for n, w in enumerate(weights)}):
            merged = sum(weights[: len(chosen)])
            assert merged <= PACK_BYTES
            weights, copied = sorted([merged, *weights[len(chosen) :]]), copied + merged
        assert len(weights) < 20
    assert copied < 12 * sum(weights)


def test_chains_are_short_and_never_loop():
    chains = Chains({})
    assert all(map(chains.admit, later_states([list(map(str, range(5000)))])))
    assert not chains.admit(Link("0", "4095"))
    rebased = [chains.admit(Link(str(-number), str(-number - 1))) for number in range(50)]
    assert rebased.index(False) == 50 - 12
