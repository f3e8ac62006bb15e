import errno
import random

import pytest

from cly.ingest.capture import capture
from cly.store.library import Library
from tests.rig.transcripts import ClaudeTranscript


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


@pytest.mark.slow
def test_without_upkeep_a_writer_merges_packs_also_those_with_deltas_by_git(home):
    transcript = ClaudeTranscript(home, "s")
    with Library.open() as library:
        for number in range(54):
            transcript.turn(f"question {number} " * 30, "answer")
            capture(library)
            if number == 3:
                home.git("gc")
        assert len(library.objects.packs()) <= 10
    home.fsck()
    assert len(home.json("log", "s")["commits"]) == 54


@pytest.mark.slow
def test_failure_beside_the_sealing_of_a_large_pack_publishes_nothing(home, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left")

    with Library.open() as library:
        with monkeypatch.context() as broken, library.transaction() as transaction:
            broken.setattr("cly.store.transaction.plan_derived", fail)
            transaction.write("notes/a", large := random.Random(1).randbytes(9 << 20))
            with pytest.raises(OSError, match="No space"):
                transaction.commit("Note")
        assert (library.head(), library.objects.packs()) == (None, [])
        with library.transaction() as transaction:
            transaction.write("notes/a", large)
            transaction.commit("Note")
        assert library.read("notes/a") == large
    home.fsck()
