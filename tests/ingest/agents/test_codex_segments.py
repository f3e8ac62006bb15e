"""Editing an earlier Codex prompt continues the thread in another file."""

import json
import shutil
import uuid

import pytest

from tests.rig.devices import Device
from tests.rig.moving import fake_secret
from tests.rig.transcripts import CodexTranscript

EVERYTHING = ["one", "1", "two", "2", "three", "3", "four", "4", "five", "5"]


class Rollout(CodexTranscript):
    """Numbers its records, and can go on from a point in another rollout."""

    def __init__(self, home, started, thread=None, base=None, **meta):
        self.home, self.ordinal = home, base["end_ordinal_exclusive"] if base else 0
        self.segment = str(uuid.uuid4()) if thread else None
        super().__init__(home, thread, started=started, history_base=base, **meta)

    def record(self, kind, /, **payload):
        if self.segment and self.segment not in self.path.name:
            self.path = self.path.with_stem(f"{self.path.stem}_{self.segment}")
        head = {"timestamp": self.tick(), "ordinal": self.ordinal}
        self.ordinal += 1
        return self.append(head | {"type": kind, "payload": payload})

    def here(self):
        end = {"end_ordinal_exclusive": self.ordinal, "end_byte_offset": self.path.stat().st_size}
        return {"thread_id": self.segment or self.id} | end


def edited_twice(home):
    first = Rollout(home, "2026-03-01").item("developer", fake_secret()).turn("one", "1")
    second = Rollout(home, "2026-03-02", first.id, first.here()).turn("three", "3")
    third = Rollout(home, "2026-04-03", first.id, second.here()).turn("five", "5")
    return first.turn("two", "2"), second.turn("four", "4"), third


def shown(device, name):
    return [each["content"] for each in device.do("show", name)["session"]["messages"]]


def only_session(device):
    (session,) = device.do("list", "--all")["sessions"]
    return session, shown(device, session["session_id"])


def inherited_by(path):
    """What Codex reads before this rollout's own records, by following the byte offsets."""
    base = json.loads(path.read_bytes().splitlines()[0])["payload"]["history_base"]
    if not base:
        return b""
    (parent,) = path.parents[3].rglob(f"*{base['thread_id']}.jsonl")
    kept = parent.read_bytes()[: base["end_byte_offset"]]
    assert kept.endswith(b"\n")
    assert json.loads(kept.splitlines()[-1])["ordinal"] + 1 == base["end_ordinal_exclusive"]
    return inherited_by(parent) + kept


def restored_history(device, name, *options):
    into = device / "moved"
    into.mkdir(exist_ok=True)
    (session,) = device.do("restore", name, "--into", str(into), *options)["sessions"]
    assert not session["left_out"]
    path = device / session["path"]
    records = map(json.loads, (inherited_by(path) + path.read_bytes()).splitlines())
    return [each["payload"]["message"] for each in records if each["type"] == "event_msg"]


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path / "laptop")


def test_segments_are_one_session_that_grows_and_outlives_its_first_file(device):
    first, second, third = edited_twice(device)
    device.do("document")
    session, said = only_session(device)
    assert (session["title"], session["started"][:10], said) == ("one", "2026-03-01", EVERYTHING)
    third.turn("six", "6")
    device.do("document")
    first.path.unlink()
    second.path.unlink()
    third.turn("seven", "7")
    device.do("document")
    assert only_session(device)[1] == [*EVERYTHING, "six", "6", "seven", "7"]


def test_an_earlier_rollout_that_grows_after_all_is_read_again(device):
    first, _, _ = edited_twice(device)
    device.do("document")
    first.turn("late", "seen")
    device.do("document")
    assert sorted(only_session(device)[1]) == sorted([*EVERYTHING, "late", "seen"])


def test_editing_the_first_prompt_keeps_one_session(device):
    first = Rollout(device, "2026-03-01").turn("one", "1")
    device.do("document")
    Rollout(device, "2026-03-02", first.id).turn("two", "2")
    device.do("document")
    assert only_session(device)[1] == ["one", "1", "two", "2"]


@pytest.mark.parametrize("options", [(), ("--new-id",)])
def test_a_restore_gives_codex_the_history_after_the_edits(device, options):
    first, _, _ = edited_twice(device)
    device.do("document")
    shutil.rmtree(device / ".codex/sessions")
    assert restored_history(device, first.id, *options) == ["one", "1", "three", "3", "five", "5"]
    device.do("document")
    assert len(device.do("list", "--all")["sessions"]) == 1 + len(options)


def test_a_restore_adds_the_segment_that_is_missing(device):
    first, _, third = edited_twice(device)
    device.do("document")
    third.path.unlink()
    assert restored_history(device, first.id) == ["one", "1", "three", "3", "five", "5"]


@pytest.mark.parametrize("is_parent_gone", [False, True])
def test_a_fork_of_an_edited_thread_inherits_what_codex_gave_it(device, is_parent_gone):
    first, _, third = edited_twice(device)
    base = third.here()
    if is_parent_gone:
        device.do("document")
        shutil.rmtree(device / ".codex/sessions")
    fork = Rollout(device, "2026-05-01", base=base, forked_from_id=first.id).turn("six", "6")
    device.do("document")
    expected = ["one", "1", "three", "3", "five", "5", "six", "6"]
    assert shown(device, fork.id) == expected
    shutil.rmtree(device / ".codex/sessions")
    assert restored_history(device, fork.id) == expected


@pytest.mark.parametrize("is_source_gone", [False, True])
def test_the_sides_that_the_release_made_heal_on_every_device(tmp_path, released, is_source_gone):
    laptop, desktop = Device(tmp_path / "laptop"), Device(tmp_path / "desktop")
    first, _, _ = edited_twice(laptop)
    laptop.cly("document", program=released)
    assert len(laptop.json("list", "--all", program=released)["sessions"]) == 3
    for each in (laptop, desktop):
        each.cly("remote", "add", "shelf", str(tmp_path / "shelf"), program=released)
        each.cly("sync", program=released)
    if is_source_gone:
        shutil.rmtree(laptop / ".codex/sessions")
    for each in (desktop, laptop):
        each.do("document")
    for each in (laptop, desktop, laptop):
        each.sync()
    for each in (laptop, desktop):
        assert only_session(each)[1] == EVERYTHING
    assert restored_history(desktop, first.id) == ["one", "1", "three", "3", "five", "5"]
