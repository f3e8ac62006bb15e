import errno
import json
import os
import shutil

from cly.ingest.capture import capture
from cly.store.library import Library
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
