import errno
import json
import os
import random
import shutil

import pytest

from cly.ingest.capture import capture
from cly.store.library import Library
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

MONTH = "sessions/claude/2026-03"


def test_derived_files_come_back(home):
    ClaudeTranscript(home, "s").turn("question", "answer")
    home.cly("document")
    markdown = home.library / MONTH / "s.md"
    before = markdown.read_text()
    assert "## Assistant, 2026-03-01 00:00:02 UTC\n\nanswer\n" in before

    for remove in (markdown.unlink, lambda: shutil.rmtree(home.library / "sessions")):
        remove()
        home.cly("document")
        assert markdown.read_text() == before


def test_files_that_were_in_the_folder_are_never_destroyed(home):
    names = [f"{MONTH}/s.md", f"{MONTH}/s.json", f"{MONTH}/other.md", "notes.txt", ".cache/mine"]
    for name in names:
        home.write(home.library / name, "mine")
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    home.cly("document")
    transcript.turn("c", "d")
    home.cly("document")

    assert [(home.library / name).read_text() for name in names] == ["mine"] * len(names)
    assert len(json.loads((home.library / MONTH / "s.cly.json").read_bytes())["messages"]) == 4


def test_a_displaced_file_takes_its_own_name_once_that_is_free(home):
    mine = home.write(home.library / MONTH / "s.1.md", "mine")
    ClaudeTranscript(home, "s.1").turn("question", "answer")
    ClaudeTranscript(home, "t").turn("other", "session")
    home.cly("document")
    displaced = (home.library / MONTH / "s.1.cly.md").read_bytes()
    untouched = (home.library / MONTH / "t.md").stat().st_ino

    mine.unlink()
    home.cly("document")

    assert sorted(os.listdir(mine.parent)) == ["s.1.json", "s.1.md", "t.json", "t.md"]
    assert mine.read_bytes() == displaced
    assert (home.library / MONTH / "t.md").stat().st_ino == untouched


def test_files_are_written_where_drafts_cannot_be_moved_out_of_git(home, monkeypatch):
    def replace(source, target, real=os.replace):
        if ".git" in str(source) and ".git" not in str(target):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        real(source, target)

    ClaudeTranscript(home, "s").turn("question", "answer")
    monkeypatch.setattr(os, "replace", replace)
    with Library.open() as library:
        capture(library)

    assert "answer" in (home.library / MONTH / "s.md").read_text()
    assert sorted(os.listdir(home.library / MONTH)) == ["s.json", "s.md"]


def test_a_draft_is_what_the_stored_session_gives(home):
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    transcript.append({"type": "zebra"}).append({"type": "aardvark"})
    home.cly("document")

    assert home.json("verify")["problems"] == []


def long_session(device):
    rng, transcript = random.Random(1), ClaudeTranscript(device, "s")
    for _ in range(40):
        transcript.turn("question", rng.randbytes(2500).hex())
    device.do("document")
    return transcript, [device.library / MONTH / name for name in ("s.md", "s.json")]


def test_a_long_session_is_appended_to_and_reads_as_if_written_whole(tmp_path):
    transcript, files = long_session(device := Device(tmp_path / "device"))
    inodes, rng = [file.stat().st_ino for file in files], random.Random(2)
    for size in (1, 40_000, 5, 90_000, 300):
        transcript.turn("more", rng.randbytes(size).hex())
        device.do("document")
        assert [file.stat().st_ino for file in files] == inodes
    appended = [file.read_bytes() for file in files]
    document = json.loads(appended[1])
    assert document["message_count"] == len(document["messages"]) == 90

    shutil.rmtree(device.library / "sessions")
    device.do("document")
    assert [file.read_bytes() for file in files] == appended


@pytest.mark.parametrize("change", ["edit", "cut", "link", "title", "rewrite"])
def test_a_long_file_is_written_anew_unless_only_its_end_is_old(tmp_path, change):
    transcript, files = long_session(device := Device(tmp_path / "device"))
    before, backup = files[0].read_bytes(), tmp_path / "backup"
    if change == "edit":
        files[0].write_bytes(before.replace(b"question", b"QUESTION"))
    elif change == "cut":
        os.truncate(files[1], 5000)
    elif change == "link":
        os.link(files[0], backup)
    elif change == "title":
        device.do("rename", "s", "Another title")
    else:
        transcript.path.write_bytes(transcript.path.read_bytes().replace(b"question", b"Question"))
    transcript.turn("more", "and more")
    device.do("document")

    assert device.do("verify")["problems"] == [] and b"and more" in files[0].read_bytes()
    assert change != "link" or backup.read_bytes() == before
