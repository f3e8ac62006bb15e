"""The archive's commands under Wine, which enforces Windows' rules on open and mapped files."""

import contextlib
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.wine import on_windows

pytestmark = pytest.mark.slow

JAPANESE = "プールの接続が漏れる"
# Opens a file as Python does, or with no sharing at all, until standard input ends.
HOLD = """
import _winapi, sys
sharing = 0 if sys.argv[2] == "alone" else 3
_winapi.CreateFile(sys.argv[1], _winapi.GENERIC_READ, sharing, 0, _winapi.OPEN_EXISTING, 0, 0)
print("held", flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def holding(windows, path, how="shared"):
    with windows.start(windows.wine.python, "-c", HOLD, path, how) as holder:
        assert holder.stdout.readline().strip() == b"held"
        yield holder


def talk(windows, prompt):
    return ClaudeTranscript(windows, directory=r"C:\code\api").turn(prompt, f"About {prompt}")


def test_several_workers_capture_and_the_result_is_found_and_piped_as_utf8(windows):
    samples = [
        each for name in ("claude", "codex", "opencode") for each in windows.add_sample(name)
    ]
    large = [talk(windows, f"log {n}").tool(f"line {n}\n" * 1_100_000) for n in range(2)]
    wanted = talk(windows, JAPANESE)
    captured = windows.json("document")
    assert len(captured["sessions"]) == len(samples) + len(large) + 1
    assert windows.json("search", "接続")["hits"][0]["session_id"] == wanted.id
    assert JAPANESE in windows.cly("show", wanted.id).out
    windows.cly("verify")
    windows.fsck()


def test_sync_gc_and_erase_beside_a_linux_machine(windows, tmp_path):
    linux = Device(tmp_path / "linux")
    linux.do("remote", "add", "origin", tmp_path / "remote")
    linux.talk("from linux")
    linux.sync()
    doomed, kept = talk(windows, "the doomed walrus"), talk(windows, "from windows")
    windows.cly("document")
    windows.cly("remote", "add", "origin", tmp_path / "remote")
    windows.cly("sync")
    kept.turn("and more", "yes")
    windows.cly("document")
    windows.cly("gc")
    windows.cly("erase", doomed.id, "--yes")
    assert "walrus" not in windows.stored_text()
    windows.cly("sync")
    windows.cly("gc")
    windows.cly("verify")
    windows.fsck()
    linux.sync()
    assert linux.prompts() == {"from linux", "from windows", "and more"}


def test_an_encrypted_remote(windows, tmp_path):
    if not windows.wine.has_library("bcryptprimitives.dll"):
        pytest.skip("Wine 8 lacks Windows' bcryptprimitives.dll, which pyrage's wheel loads")
    talk(windows, "the secret walrus")
    windows.cly("remote", "add", "origin", tmp_path / "remote", "--encrypt")
    windows.cly("sync")
    windows.cly("verify", "--remote", "origin")


def test_a_saved_session_is_restored_into_another_folder(windows):
    transcript = talk(windows, r"open C:\code\api\pool.py")
    ref = windows.json("save", transcript.id)["ref"]
    target = windows.write("new place/README", "").parent
    windows.cly("restore", ref, "--new-id", "--into", target)
    [copy] = set((windows / ".claude").rglob("*.jsonl")) - {transcript.path}
    assert rf"open {on_windows(target)}\pool.py".replace("\\", "\\\\") in copy.read_text()


def test_capture_gc_and_erase_work_while_the_viewer_is_read(windows):
    first = talk(windows, "the first walrus")
    windows.cly("document")
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor)
    with windows.start(windows.wine.cly, "serve", "--port", "0") as server:
        try:
            url = server.stdout.readline().decode().strip()

            def front_page():
                with browser.open(url, timeout=120) as response:
                    return response.read().decode()

            assert "the first walrus" in front_page()
            talk(windows, "the second heron")
            with ThreadPoolExecutor() as pool:
                capture = pool.submit(windows.cly, "document")
                while not capture.done():
                    assert "the first walrus" in front_page()
                capture.result()
            assert "the second heron" in front_page()
            windows.cly("gc")
            windows.cly("erase", first.id, "--yes")
            assert "walrus" not in front_page() + windows.stored_text()
        finally:
            server.kill()


def test_a_held_transcript_or_branch_is_named_and_nothing_is_lost(windows):
    transcript = talk(windows, "one")
    with holding(windows, transcript.path, "alone"):
        said = windows.cly("document", status=1)
    assert transcript.path.name in said.out + said.err
    assert "another program holds" in said.out + said.err
    windows.cly("document")
    transcript.turn("two", "yes")
    with holding(windows, windows.library / ".git/refs/heads/main"):
        refusal = windows.json("document", status=1)
    assert r"refs\heads\main: another program holds" in refusal["error"]
    windows.cly("document")
    assert [text for role, text in windows.prose(transcript.id) if role == "user"] == ["one", "two"]
    windows.fsck()


@pytest.mark.parametrize("pattern", [".git/objects/pack/*.pack", ".cache/catalog-*.sqlite"])
def test_an_erasure_that_a_held_file_stops_is_finished_by_gc(windows, pattern):
    doomed, _ = talk(windows, "the doomed walrus"), talk(windows, "kept")
    windows.cly("document")
    [held] = windows.library.glob(pattern)
    with holding(windows, held):
        refusal = windows.json("erase", doomed.id, "--yes", status=1)
    assert f"{held.name}: another program holds" in refusal["error"]
    windows.cly("gc")
    assert "walrus" not in windows.stored_text()
    windows.fsck()
