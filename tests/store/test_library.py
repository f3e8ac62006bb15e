import shutil
import subprocess

import pytest

from cly.store.library import Library
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript


@pytest.mark.slow
def test_capture_completes_a_branch_that_was_rolled_back(home):
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    home.cly("document")
    transcript.turn("c", "d")
    home.cly("document")
    home.git("update-ref", "refs/heads/main", "HEAD~1")

    assert len(home.prose("s")) == 2
    home.cly("document")
    assert len(home.prose("s")) == 4


def test_someone_elses_repository_is_refused(home):
    ClaudeTranscript(home).turn("a", "b")
    home.library.mkdir(parents=True)
    home.git("init", "-q")
    before = sorted(home.library.rglob("*"))

    assert home.json("document", status=1)["code"] == "library-foreign"
    assert sorted(home.library.rglob("*")) == before


@pytest.mark.slow
def test_newer_format_is_refused(home, tmp_path):
    transcript = ClaudeTranscript(home).turn("a", "b")
    home.cly("document")
    clone = tmp_path / "clone"
    home.git("clone", "-q", ".", clone)
    (clone / "cly.json").write_text('{"format": 99}')
    home.git("-C", clone, "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qam", "Upgrade")
    home.git("-C", clone, "push", "-q")
    head = home.git("rev-parse", "HEAD")
    transcript.turn("c", "d")

    for command in (["document"], ["list", "--no-refresh"], ["log"]):
        assert home.json(*command, status=1)["code"] == "format-too-new"
    assert home.git("rev-parse", "HEAD") == head


@pytest.mark.slow
def test_captures_at_once_make_one_commit(home):
    for _ in range(20):
        ClaudeTranscript(home).turn("a", "b")
    captures = [subprocess.Popen([CLY, "document"], env=home.env) for _ in range(4)]

    assert [process.wait() for process in captures] == [0] * 4
    assert home.git("rev-list", "--count", "HEAD") == "1"
    assert len(home.sessions()) == 20
    home.fsck()


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("also_lost", ["nothing", "the caches", "the caches and the index"])
def test_a_lost_branch_stops_reading_and_writing_until_it_is_repaired(home, also_lost):
    gone = ClaudeTranscript(home, "gone").turn("a", "b")
    home.cly("document")
    gone.path.unlink()
    (home.library / ".git/refs/heads/main").unlink()
    if "caches" in also_lost:
        shutil.rmtree(home.library / ".cache")
    if "index" in also_lost:
        next(home.library.glob(".git/objects/pack/*.idx")).unlink()
    ClaudeTranscript(home, "new").turn("c", "d")

    for command in (["document"], ["list"], ["erase", "gone", "--yes"], ["gc"], ["verify"]):
        assert home.json(*command, status=1)["code"] == "library-damaged"
    home.cly("verify", "--repair")
    assert home.json("list", "--all")["total"] == 2


def test_a_first_capture_that_never_moved_the_branch_is_no_lost_branch(home):
    ClaudeTranscript(home).turn("a", "b")
    with Library.open() as library, library.transaction() as transaction:
        transaction.write("notes/a", b"x")
        transaction.objects.publish()

    home.cly("verify")
    assert len(home.json("document")["sessions"]) == 1


def test_deleting_git_starts_a_new_library(home):
    ClaudeTranscript(home).turn("a", "b")
    home.cly("document")
    shutil.rmtree(home.library / ".git")

    assert len(home.json("document")["sessions"]) == 1
