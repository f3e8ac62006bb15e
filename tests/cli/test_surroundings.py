"""Commands where streams are closed, disks cannot be written, or folders are gone."""

import os
import shutil
import subprocess
import sys

import pytest

from cly.store.library import Library
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_capture_works_with_closed_streams(home, closed):
    ClaudeTranscript(home, "s").turn("a", "b")
    result = home.run("sh", "-c", f"cly document {closed}")

    assert (result.status, result.err) == (0, "")
    assert home.prose("s") == [("user", "a"), ("assistant", "b")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("option", ["", "--json"])
def test_output_to_a_full_disk_is_an_error(home, option):
    result = home.run("sh", "-c", f"cly list {option} >/dev/full")

    assert (result.status, result.err.splitlines()[0]) == (1, "cly: The disk is full.")


def test_deleted_working_directory_is_named(home):
    result = home.run("sh", "-c", "mkdir gone && cd gone && rmdir ../gone && cly list")

    assert result.status == 1
    assert "cly: The current folder has been deleted." in result.err


@pytest.mark.slow
def test_capture_says_that_it_waits_for_another_writer(home):
    ClaudeTranscript(home, "s").turn("a", "b")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with Library(home.library) as library, library.lock():
        waiting = subprocess.Popen([CLY, "document"], env=home.env, text=True, **pipes)
        said = waiting.stderr.readline()

    out, err = waiting.communicate(timeout=240)
    assert (out.splitlines()[0], err) == ("Captured 1 session (1 new).", "")
    assert said == "Waiting for another cly command to finish writing.\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_ctrl_c_in_the_pager_is_left_to_the_pager(home):
    ClaudeTranscript(home, "s").turn("a", "b")
    home.env["CLY_PAGER"] = "sh -c 'cat >/dev/null; kill -INT $PPID'"
    ours, theirs = os.openpty()
    done = subprocess.run([CLY, "show", "s"], env=home.env, stdout=theirs, stderr=subprocess.PIPE)
    os.close(ours)
    os.close(theirs)

    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.slow
def test_library_is_read_where_no_cache_can_be_written(home):
    ClaudeTranscript(home, "s").turn("a zebra", "b")
    home.cly("document")
    shutil.rmtree(home.library / ".cache")
    (home.library / ".cache").touch()  # In the way, also for root.

    result = home.cly("search", "zebra")

    assert "user: a zebra" in result.out
    assert "could not capture" in result.err
    assert home.json("document", "status")["pending"]["reviews"] == 1
    assert home.json("document", status=1)["code"] == "io-error"
