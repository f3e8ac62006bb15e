"""Series of captures that could lose content, or commit for ever."""

import json
import random
import shutil
import sys

import pytest

from cly.ingest.agents.claude.reader import ClaudeReader
from cly.ingest.capture import Request, capture
from cly.store.library import Library
from tests.ingest.agents.test_codex import fork_of
from tests.ingest.pipeline.test_incremental import captured_tree
from tests.rig.fuzz import rounds, seeds
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def native(home, name):
    files = home.json("show", name, "--native", "--no-refresh")["native"]
    return {file["name"]: "".join(file["pages"]) for file in files}


@pytest.mark.parametrize("part", [b"draft", b"output"])
def test_two_differing_copies_of_a_session_do_not_take_turns(home, part):
    transcript = ClaudeTranscript(home, "s").turn("draft", "ok").tool("output")
    captured_tree(home.library)
    edited = transcript.path.read_bytes().replace(part, part.upper())
    home.write(".claude/projects/-moved/s.jsonl", edited)

    tree = captured_tree(home.library)

    assert [captured_tree(home.library) for _ in range(3)] == [tree] * 3
    assert native(home, "s")["transcript.jsonl"] == edited.decode()


@pytest.mark.slow
def test_switching_prose_only_commits_nothing_while_nothing_is_new(home):
    transcript = ClaudeTranscript(home, "s").turn("a", "b").tool("AKIA" + "ABCDEFGH23456789")
    home.write(transcript.path.with_suffix("") / "tool-results/x.txt", "ghp_" + "a1" * 18)
    home.cly("document")

    assert home.json("document", "--prose-only")["commits"] == []
    transcript.tool("later output")
    assert home.json("document", "--prose-only")["commits"] == []
    home.cly("document")
    assert native(home, "s")["transcript.jsonl"].count("later output") == 1
    assert home.git("rev-list", "--count", "HEAD") == "2"


def test_full_capture_catches_up_with_a_title_taken_under_prose_only(home):
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    title = home.write(transcript.path.with_suffix("") / "custom-title.json", '{"customTitle":"1"}')
    captured_tree(home.library)
    title.write_text('{"customTitle":"2"}')
    home.cly("document", "--prose-only")

    assert captured_tree(home.library) == captured_tree(home / "at-once")


def test_growing_fork_stays_without_native_files_under_prose_only(home):
    home.configure("[capture]\nprose_only = true\n")
    fork = fork_of(home, CodexTranscript(home).turn("one", "two")).turn("three", "four")
    captured_tree(home.library)
    fork.turn("five", "six")

    assert captured_tree(home.library) == captured_tree(home / "at-once")


@pytest.mark.parametrize(
    ("later", "kept"), [("", "long\noutput"), ("long\nou", "long\noutput"), ("edit", "edit")]
)
def test_side_file_survives_truncation_and_follows_an_edit(home, later, kept):
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    side = home.write(transcript.path.with_suffix("") / "tool-results/x.txt", "long\noutput")
    captured_tree(home.library)
    side.write_text(later)
    transcript.turn("c", "d")
    captured_tree(home.library)

    assert native(home, "s")["tool-results/x.txt"] == kept


def test_source_rewritten_across_a_reader_upgrade_keeps_both_conversations(home, monkeypatch):
    old = ClaudeTranscript(home, "s").turn("old", "answer")
    captured_tree(home.library)
    old.path.unlink()
    ClaudeTranscript(home, "s").turn("new", "answer").turn("and", "longer")
    monkeypatch.setattr(ClaudeReader, "version", ClaudeReader.version + 1)
    captured_tree(home.library)

    assert sorted(session["title"] for session in home.sessions()) == ["new", "old"]


def test_subagent_that_its_deleted_parent_never_took_along_is_archived(home):
    parent = CodexTranscript(home).turn("a", "b")
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    CodexTranscript(home, source=spawned).turn("early task", "done")
    home.cly("document")
    late = CodexTranscript(home, source=spawned).turn("late task", "done")
    parent.path.unlink()

    assert [s["session_id"] for s in home.json("document")["sessions"]] == [late.id]
    assert home.prose(late.id)[0] == ("user", "late task")


def test_exclusion_holds_before_a_directory_is_named_and_for_an_orphan(home):
    home.configure('[exclude]\ndirectories = ["/clients"]')
    queued = {"type": "queue-operation", "operation": "enqueue", "content": "PRIVATE"}
    ClaudeTranscript(home, directory="/clients/acme").append(queued)
    for text, directory in (("PRIVATE", "/clients/acme"), ("public", "/code")):
        orphan = ClaudeTranscript(home, f"agent-{text.lower()}", directory=directory)
        orphan.user(text, isSidechain=True, sessionId="gone")

    assert [s["session_id"] for s in home.json("document")["sessions"]] == ["agent-public"]
    assert "PRIVATE" not in home.stored_text()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_ctrl_c_while_workers_start_ends_the_capture(home):
    for _ in range(2):
        ClaudeTranscript(home).turn("a", "b")
    script = """
import os, signal, sys
from cly.cli.app import run
from cly.ingest.pipeline import workers
workers._BYTES_PER_WORKER, workers.cores = 1, lambda: 2
signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
sys.exit(run(["document"]))
"""
    result = home.run(sys.executable, "-c", script, env={"PYTHONPATH": ""})  # Even under no_fork.

    assert (result.status, result.err) == (130, "cly: Interrupted.\n")
    assert len(home.json("document")["sessions"]) == 2


def test_excluding_a_failing_agent_clears_its_error(home):
    ClaudeTranscript(home).turn("a", "b").append(b"not json\n")
    home.cly("document", status=1)
    home.configure('[exclude]\nagents = ["claude"]')
    home.cly("document")

    assert [agent["errors"] for agent in home.json("document", "status")["agents"]] == [[]]


@pytest.mark.parametrize("program", ["codex", "/opt/bin/codex", r"C:\tools\Codex.exe"])
def test_profile_without_a_kind_is_captured_as_its_program(home, program):
    CodexTranscript(home / "work", "s").turn("a", "b")
    moved = 'env = { CODEX_HOME = "~/work/.codex" }'
    home.configure(f"[profiles.work]\nbin = {json.dumps(program)}\n{moved}")

    assert [s["session_id"] for s in home.json("document")["sessions"]] == ["s"]


def _disturb(rng, home, transcript):
    """One thing that happens to a store. Returns without effect where there is no file to hit."""
    files = sorted(path for path in home.path.glob(".c*/**/*.*") if path.is_file())
    file = rng.choice(files) if files else None
    event = rng.choice(["turn", "turn", "tool", "side", "cut", "edit", "copy", "delete", "cache"])
    if event == "turn" or not file:
        transcript.turn(f"draft {rng.random()}", "ok")
    elif event == "tool":
        transcript.append({"type": "progress", "data": f"draft {rng.random()}"})
    elif event == "side":
        home.write(file.with_suffix("") / "tool-results/x.txt", "draft\n" * rng.randrange(4))
    elif event == "cut":
        lines = file.read_bytes().splitlines(keepends=True)
        file.write_bytes(b"".join(lines[: rng.randint(1, len(lines) + 1)]))
    elif event == "edit":
        file.write_bytes(file.read_bytes().replace(b"draft", rng.choice([b"final", b"x"]), 1))
    elif event == "copy":
        home.write(file.parent.with_name(f"copy{rng.randrange(2)}") / file.name, file.read_bytes())
    elif event == "delete":
        file.unlink()
    else:
        shutil.rmtree(home.library / ".cache", ignore_errors=True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(rounds(4)))
def test_any_series_comes_to_rest_and_keeps_every_message(home, seed):
    rng, archived = random.Random(seed), set()
    transcript = rng.choice([ClaudeTranscript, CodexTranscript])(home).turn("draft", "ok")
    for _ in range(25):
        for _ in range(rng.randint(1, 2)):
            _disturb(rng, home, transcript)
        request = Request(prose_only=rng.random() < 0.25)
        with Library(home.library) as library:
            assert capture(library, request).problems == []
            assert capture(library, request).commits == []
            now = {m.id for entry in library.sessions() for m in library.messages(entry)}
        assert now >= archived
        archived = now
    home.fsck()
