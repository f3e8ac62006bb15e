"""A secret that the rules missed is taken out of all history, on every device."""

from unittest import mock

import pytest

from cly.ingest.redaction import Redactor
from cly.store.git.objects import BLOB, Node
from tests.rig.devices import Device, remote_text
from tests.rig.transcripts import ClaudeTranscript
from tests.store.by_hand import commit_by_hand, review, take_back_by_hand

SECRET = "plum" + "4711" * 4
RULE = '\n[redaction]\npatterns = ["plum[0-9]{16}"]\n'


def add_rule(device):
    config = device / ".config/cly/config.toml"
    device.configure((config.read_text() if config.exists() else "") + RULE)


def leak(device):
    """In the title's cut, the prose, a tool's output and a side file, over several states."""
    transcript = ClaudeTranscript(device).turn(f"{'word ' * 13}{SECRET} and more", "noted")
    device.do("document")
    transcript.tool(f"TOKEN is {SECRET}\n" + "filler\n" * 30_000).turn("thanks", f"for {SECRET}")
    side = transcript.path.with_suffix("") / "tool-results/out.txt"
    device.write(side, f"here: {SECRET}\n")
    device.do("document")
    return transcript


def add_malformed_state(device, path):
    def change(objects, _, own):
        return f"{own[0]}/{path}", Node(BLOB, objects.add(BLOB, f"junk {SECRET}\n".encode()))

    commit_by_hand(device, change), take_back_by_hand(device)


@pytest.mark.slow
def test_history_becomes_what_a_capture_with_the_rule_gives(tmp_path):
    a = Device(tmp_path / "a")
    transcript = leak(a)
    a.talk("harmless"), review(a, transcript.id, f"It has {SECRET}")
    assert a.do("redact", "--rewrite")["sessions"] == []
    add_rule(a)
    head = a.head()
    assert "1 session and 1 review" in a.cly("redact").out
    assert a.do("redact", "--rewrite", ok=False)["code"] == "confirmation-required"
    assert a.head() == head
    assert SECRET[:10] not in str(a.do("redact", "--rewrite", "--yes"))
    assert SECRET[:10] not in a.everything_stored()
    a.fsck(), a.do("verify")
    head = a.head()
    assert a.do("document")["commits"] == []
    a.do("redact", "--rewrite", "--yes")
    assert a.head() == head and "harmless" in a.prompts()


@pytest.mark.slow
@pytest.mark.parametrize("place", ["folder"], indirect=True)
def test_a_device_without_the_rule_repeats_it_and_one_with_it_covers_its_own_lines(place, tmp_path):
    a, b, c = (Device(tmp_path / name, place) for name in "abc")
    transcript = leak(a)
    a.sync(), b.sync(), c.sync()
    b.talk("offline work")
    c.take_over(transcript).turn(f"again {SECRET}", "yes"), c.do("document")
    add_rule(a), add_rule(c)
    a.do("redact", "--rewrite", "--yes")
    assert SECRET not in remote_text(place)
    for device in (b, c):
        assert [held["reason"] for held in device.sync()["erased"]] == ["redacted"]
        device.do("erase", "--held", "--yes")
    a.sync(), b.sync()
    assert a.head() == b.head() == c.head()
    assert len(a.git("rev-list", "--max-parents=0", "main").split()) == 1
    assert {"offline work", "again [REDACTED:custom]"} < a.prompts()
    for device in (a, b, c):
        assert SECRET not in device.everything_stored() + remote_text(place)
        device.do("verify")


@pytest.mark.slow
@pytest.mark.parametrize("place", ["folder"], indirect=True)
def test_a_device_without_the_rule_that_had_gone_on_sends_no_secret_back(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    transcript = leak(a)
    a.sync(), b.sync()
    for prompt in ("offline", "still offline"):
        transcript.turn(prompt, "ok"), a.do("document")
    add_rule(b), b.do("redact", "--rewrite", "--yes")

    assert [held["reason"] for held in a.sync()["erased"]] == ["redacted"]
    transcript.turn("afterwards", "ok"), a.sync(), a.do("erase", "--held", "--yes")
    assert SECRET[:10] not in a.everything_stored() + remote_text(place)
    assert b.sync()["warnings"] == []
    assert {"still offline", "afterwards"} < b.prompts()


@pytest.mark.parametrize("place", ["folder"], indirect=True)
def test_another_devices_redaction_can_be_undone(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    transcript = a.talk(SECRET)
    a.sync(), b.sync(), add_rule(a), a.do("redact", "--rewrite", "--yes"), b.sync()
    assert b.prompts() == {"[REDACTED:custom]"}
    b.do("erase", "--undo", transcript.id)
    assert b.prompts() == {SECRET}


@pytest.mark.parametrize("place", ["folder"], indirect=True)
@pytest.mark.parametrize("hears_of", ["each in turn", "both at once"])
def test_undoing_an_erasure_does_not_undo_an_earlier_redaction(place, tmp_path, hears_of):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    transcript = a.talk(SECRET)
    a.sync(), b.sync(), add_rule(a), a.do("redact", "--rewrite", "--yes")
    b.sync() if hears_of == "each in turn" else add_rule(b)
    a.do("erase", transcript.id, "--yes"), b.sync()
    b.do("erase", "--undo", transcript.id), b.sync()
    assert b.prompts() == {"[REDACTED:custom]"}
    b.do("erase", "--held", "--yes")
    assert SECRET not in b.everything_stored() + remote_text(place)


@pytest.mark.slow
@pytest.mark.parametrize("place", ["folder"], indirect=True)
@pytest.mark.parametrize(
    "path", ["session.json", "prose", "prose/0000/0000.jsonl", "native/transcript.jsonl"]
)
def test_a_malformed_earlier_state_neither_stops_a_redaction_nor_keeps_the_secret(
    place, tmp_path, path
):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk(SECRET)
    add_malformed_state(a, path), a.sync(), b.sync(), add_rule(b)
    b.json("redact", "--rewrite", "--yes")
    a.sync(), a.do("erase", "--held", "--yes"), b.sync()
    assert a.head() == b.head() and a.prompts() == {"[REDACTED:custom]"}
    assert SECRET not in a.everything_stored() + b.everything_stored() + remote_text(place)
    a.fsck()


@pytest.mark.parametrize("path", ["session.json", "native/unlisted/0000/0000"])
def test_a_secret_in_a_malformed_state_alone_is_reported_and_removed(tmp_path, path):
    a = Device(tmp_path / "a")
    session = a.talk("harmless").id
    add_malformed_state(a, path), add_rule(a)
    done = a.json("redact", "--rewrite", "--yes")
    assert [each["session_id"] for each in done["sessions"]] == [session]
    assert SECRET not in a.everything_stored() and "junk [REDACTED:custom]" in a.everything_stored()


@pytest.mark.parametrize("where", ["prompt", "output"])
def test_a_value_that_is_named_later_is_reported_and_leaves_the_history(tmp_path, where):
    a, value = Device(tmp_path / "a"), "Zq8vLm3xTp0rWy7k"
    transcript = ClaudeTranscript(a).turn(f"try {value}" if where == "prompt" else "try", "ok")
    transcript.tool(f"got {value}" if where == "output" else "got")
    assert a.do("document")["warnings"] == []
    transcript.turn("go on", "ok"), a.do("document")
    transcript.tool(f"DB_PASSWORD={value}")
    assert [each["code"] for each in a.do("document")["warnings"]] == ["secret-in-history"]
    transcript.turn(f"again {value}", "ok")
    assert a.do("document")["warnings"] == []
    assert "cly redact --rewrite" in str(a.do("status", ok=None))

    assert len(a.do("redact", "--rewrite", "--yes")["sessions"]) == 1
    assert "cly redact --rewrite" not in str(a.do("status", ok=None))
    assert value not in a.everything_stored()
    assert a.do("redact")["sessions"] == []
    a.do("verify")


def test_a_value_that_only_todays_rules_name_leaves_the_states_before_its_name(tmp_path):
    a, value = Device(tmp_path / "a"), "Zq8vLm3xTp0rWy7k"
    transcript = a.talk(f"try {value}")
    transcript.tool(f"DB_PASSWORD={value}")
    with mock.patch.object(Redactor, "json", lambda self, data, *rest, **more: data):
        a.do("document")
    assert f"DB_PASSWORD={value}" in a.everything_stored()

    a.do("redact", "--rewrite", "--yes")
    assert value not in a.everything_stored()
