"""Copies of one session that meet in a capture or a sync."""

import json

import pytest

from tests.ingest.agents.archive import SESSION
from tests.ingest.agents.formats import FORMATS, Turn
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript
from tests.store.sync.test_invariants import Machine

SECRET = "ALPHA-0123abcd"


@pytest.fixture
def pair(tmp_path):
    return [Machine(tmp_path / name, tmp_path / "remote") for name in "ab"]


def turns(*names):
    return [Turn(number, f"ask {name}", f"reply {name}") for number, name in enumerate(names)]


def sides(device):
    """Return what was said on each side, the main one first."""
    names = sorted(session["name"] for session in device.listed())
    shown = (device.do("show", name, "--no-refresh")["session"] for name in names)
    return [[message["content"] for message in each["messages"]] for each in shown]


def native(device, name):
    files = device.do("show", name, "--native", "--no-refresh")["native"]
    return {file["name"]: "".join(file["pages"]) for file in files}


def exchange(*devices):
    for device in devices * 2:
        device.sync()
    assert len({device.head() for device in devices}) == 1
    assert not any(device.do("document")["commits"] for device in devices)


@pytest.mark.parametrize("name", ["aider", "cursor", "kimi_wire", "markdown", "claude"])
def test_conversations_that_diverge_under_the_same_ids_are_two_sides(pair, name):
    a, b = pair
    FORMATS[name].write(a, SESSION, turns("start", "here"))
    FORMATS[name].write(b, SESSION, turns("start", "there", "further"))
    a.sync()
    assert b.sync()["diverged"]
    exchange(a, b)

    assert sorted(("ask here" in str(s), "ask further" in str(s)) for s in sides(a)) == [
        (False, True),
        (True, False),
    ]


def test_a_rewound_transcript_becomes_the_main_side_and_grows_there(pair):
    device = pair[0]
    for names in (["one", "two", "three"], ["one", "edited"], ["one", "edited", "next"]):
        FORMATS["cursor"].write(device, SESSION, turns(*names))
        device.do("document")

    assert [side[::2] for side in sides(device)] == [
        ["ask one", "ask edited", "ask next"],
        ["ask one", "ask two", "ask three"],
    ]


def test_a_diary_that_only_gains_text_stays_one_session(pair):
    device = pair[0]
    device.configure('generic-markdown = ["~/diary"]')
    for text in ("# Day\n\nLun", "# Day\n\nLunch.\n\nTea.", "# Day\n\nWalk.\n\nLunch.\n\nTea."):
        device.write("diary/2026-12-01.md", text)
        device.do("document")

    assert sides(device) == [[text]]


def test_a_second_text_under_one_id_is_kept_and_a_repeat_is_not(pair):
    transcript = ClaudeTranscript(pair[0])
    for text in ("first", "second", "first", "second"):
        transcript.user(text, uuid="same")
        pair[0].do("document")

    assert sides(pair[0]) == [["first", "second"]]


def test_the_copy_with_less_prose_gives_its_subagent_log(pair):
    a, b = pair
    transcript = ClaudeTranscript(a).turn("one", "two")
    b.take_over(transcript).turn("three", "four")
    a.write(transcript.path.with_suffix("") / "subagents/agent-a1.jsonl", '{"text":"report"}\n')
    exchange(a, b)

    assert sides(b) == [["one", "two", "three", "four"]]
    assert native(b, transcript.id)["subagents/agent-a1.jsonl"] == '{"text":"report"}\n'


def test_a_longer_copy_without_native_files_leaves_the_session_restorable(pair):
    a, b = pair
    b.prose_only = True
    b.configure("")
    transcript = ClaudeTranscript(a, directory=a.path).turn("one", "two")
    b.take_over(transcript).turn("three", "four")
    exchange(a, b)
    written = transcript.path.read_text()
    transcript.path.unlink()
    a.do("restore", transcript.id)

    assert sides(a) == [["one", "two", "three", "four"]]
    assert transcript.path.read_text() == written


def test_a_rewritten_subagent_log_is_kept_beside_the_old_one_and_restored_alone(pair):
    device = pair[0]
    transcript = ClaudeTranscript(device, directory=device.path).turn("one", "two")
    folder, name = transcript.path.with_suffix(""), "subagents/agent-a1.jsonl"
    logs = ["".join(f'{{"uuid":"{key}"}}\n' for key in keys) for keys in ("123", "14", "1456")]
    for log in logs:
        device.write(folder / name, log)
        device.do("document")
        assert native(device, transcript.id)[name] == log
    files = native(device, transcript.id)
    assert (len(files), files[f"~1/{name}"]) == (3, logs[0])

    transcript.path.unlink()
    (folder / name).unlink()
    device.do("restore", transcript.id)
    assert [path.read_text() for path in folder.rglob("*.jsonl")] == [logs[2]]


def test_a_session_that_is_restored_elsewhere_and_continued_stays_one(pair):
    a, b = pair
    transcript = ClaudeTranscript(a, directory=a / "api").turn(f"Open {a / 'api/x.py'}", "Done.")
    (b / "api").mkdir()
    exchange(a, b)
    b.do("restore", transcript.id)
    ClaudeTranscript(b, transcript.id, directory=b / "api").turn("more", "Done.")
    exchange(a, b)

    assert sides(a) == [[f"Open {b / 'api/x.py'}", "Done.", "more", "Done."]]
    assert list(native(a, transcript.id)) == ["transcript.jsonl"]


def test_turns_written_while_a_session_was_erased_are_captured_after_the_undo(pair):
    a, b = pair
    transcript = b.talk("before")
    exchange(a, b)
    a.do("erase", transcript.id, "--yes")
    b.sync()
    transcript.turn("meanwhile", "ok")
    assert b.do("document")["skipped"] == 1
    b.do("erase", "--undo", transcript.id)
    b.do("document")

    assert b.prompts() == {"before", "meanwhile"}


def test_sync_captures_first_unless_told_not_to(pair):
    a, b = pair
    transcript = a.talk("old")
    transcript.turn("fresh", "ok")
    a.sync("--no-refresh"), b.sync()
    assert b.prompts() == {"old"}

    a.sync(), b.sync()
    assert b.prompts() == {"old", "fresh"}


def test_the_first_sync_of_an_empty_library_applies_its_patterns_too(tmp_path):
    a, b = Device(tmp_path / "a"), Device(tmp_path / "b")
    a.talk(f"key is {SECRET}")
    b.configure(f"[redaction]\npatterns = ['{SECRET}']")
    for device in (a, b):
        device.do("remote", "add", "origin", tmp_path / "remote")
    a.sync()

    assert [warning["code"] for warning in b.sync()["warnings"]] == ["redacted-on-arrival"]
    assert SECRET not in b.everything_stored()
    a.sync()
    assert a.prompts() == b.prompts() == {"key is [REDACTED:custom]"}
    b.do("verify")


def test_a_value_that_one_device_saw_named_does_not_arrive_bare_from_another(tmp_path):
    a, b, value = Device(tmp_path / "a"), Device(tmp_path / "b"), "Zq8vLm3xTp0rWy7k"
    transcript = a.talk(f"try {value}")
    b.take_over(transcript).tool(f"DB_PASSWORD={value}")
    for device in (a, b):
        device.do("remote", "add", "origin", tmp_path / "remote"), device.sync()
    assert value not in b.everything_stored()


@pytest.mark.slow
@pytest.mark.parametrize("is_longer", [False, True])
def test_weaker_rules_never_put_a_secret_back_and_no_pattern_travels(pair, tmp_path, is_longer):
    a, b = pair
    a.secret = "ALPHA"
    a.configure("")
    transcript = ClaudeTranscript(a).turn(f"key is {SECRET}", "ok").tool(f"found {SECRET}")
    theirs = b.take_over(transcript)
    if is_longer:
        theirs.turn(f"again {SECRET}", "ok")
    b.sync()
    assert [warning["code"] for warning in a.sync()["warnings"]] == ["redacted-on-arrival"]
    assert "ALPHA" not in a.everything_stored()
    exchange(b, a)
    theirs.turn("later", "ok")
    exchange(b, a)

    again = ["again [REDACTED:custom]", "ok"] * is_longer
    assert sides(a) == [["key is [REDACTED:custom]", "ok", *again, "later", "ok"]]
    assert "ALPHA" not in a.everything_stored() + b.objects()
    assert json.loads(native(b, transcript.id)["transcript.jsonl"].splitlines()[-1])
    fresh = Device(tmp_path / "fresh")
    fresh.do("remote", "add", "origin", tmp_path / "remote")
    fresh.sync()
    assert "ALPHA" not in fresh.everything_stored()
