import json
import shutil
import subprocess

import pytest

from cly.ingest.capture import capture
from cly.store.library import Library
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript

MONTH = "sessions/claude/2026-03"


def test_cly_goes_on_after_git_gc(home):
    transcript = ClaudeTranscript(home, "s").turn("alpha " * 200, "b")
    home.cly("document")
    transcript.turn("beta", "d")
    home.cly("document")
    home.git("gc", "--aggressive", "--prune=now")
    transcript.turn("gamma", "f")

    assert home.json("search", "gamma")["hits"][0]["session_id"] == "s"
    assert len(home.prose("s", "--at", "HEAD~2")) == 2
    assert home.git("rev-list", "--count", "HEAD") == "3"
    home.fsck()


def test_small_packs_are_merged_also_when_git_made_deltas(home):
    transcript = ClaudeTranscript(home, "s")
    with Library.open() as library:
        for number in range(34):
            transcript.turn(f"question {number} " * 30, "answer")
            capture(library)
            if number == 3:
                home.git("gc")
        assert len(library.objects.packs()) <= 24
    home.fsck()
    assert len(home.json("log", "s")["commits"]) == 34


@pytest.mark.parametrize("damage", ["missing", "garbage", "half-garbage", "empty", "stale"])
def test_cache_rebuilds_itself(home, damage):
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    home.cly("document")
    (cache,) = home.library.glob(".cache/catalog*.sqlite")
    stale = cache.read_bytes()
    transcript.turn("needle", "d")
    home.cly("document")
    contents = {"garbage": b"x" * 9000, "half-garbage": stale[:4096] + b"x" * (len(stale) - 4096)}
    if damage == "missing":
        shutil.rmtree(cache.parent)
    else:
        cache.write_bytes((contents | {"empty": b"", "stale": stale})[damage])

    assert len(home.json("search", "needle", "--no-refresh")["hits"]) == 1


def test_capture_completes_a_branch_that_was_rolled_back(home):
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    home.cly("document")
    transcript.turn("c", "d")
    home.cly("document")
    home.git("update-ref", "refs/heads/main", "HEAD~1")

    assert len(home.prose("s")) == 2
    home.cly("document")
    assert len(home.prose("s")) == 4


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


def test_someone_elses_repository_is_refused(home):
    ClaudeTranscript(home).turn("a", "b")
    home.library.mkdir(parents=True)
    home.git("init", "-q")
    before = sorted(home.library.rglob("*"))

    assert home.json("document", status=1)["code"] == "library-foreign"
    assert sorted(home.library.rglob("*")) == before


def test_newer_format_is_refused(home, tmp_path):
    transcript = ClaudeTranscript(home).turn("a", "b")
    home.cly("document")
    clone = tmp_path / "clone"
    home.git("clone", "-q", ".", clone)
    (clone / "cly.json").write_text('{"format": 2}')
    home.git("-C", clone, "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qam", "Upgrade")
    home.git("-C", clone, "push", "-q")
    head = home.git("rev-parse", "HEAD")
    transcript.turn("c", "d")

    for command in (["document"], ["list", "--no-refresh"], ["log"]):
        assert home.json(*command, status=1)["code"] == "format-too-new"
    assert home.git("rev-parse", "HEAD") == head


def test_captures_at_once_make_one_commit(home):
    for _ in range(20):
        ClaudeTranscript(home).turn("a", "b")
    captures = [subprocess.Popen([CLY, "document"], env=home.env) for _ in range(4)]

    assert [process.wait() for process in captures] == [0] * 4
    assert home.git("rev-list", "--count", "HEAD") == "1"
    assert len(home.sessions()) == 20
    home.fsck()


def test_reading_does_not_wait_for_a_writer(home):
    ClaudeTranscript(home).turn("a", "b")
    home.cly("document")
    ClaudeTranscript(home).turn("c", "d")
    with Library.open() as library, library.transaction():
        assert home.json("list")["total"] == 1
    assert home.json("list")["total"] == 2


def test_transaction_without_a_commit_leaves_nothing(home):
    with Library.open() as library:
        with library.transaction() as transaction:
            transaction.write("notes/a", b"x" * 1_000_000)
        assert (library.head(), library.objects.packs()) == (None, [])
        with library.transaction() as transaction:
            transaction.write("notes/a", b"x")
            transaction.commit("Note")
        assert library.read("notes/a") == b"x"
    home.fsck()
