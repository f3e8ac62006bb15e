"""`cly resume`: any archived or registered session, in this terminal."""

import json

import pytest

from cly.store.system.process_identity import this_process
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def test_a_registered_session_gets_its_directory_and_flags_but_no_bypass(home, past):
    bypass = "--dangerously-skip-permissions"
    past.run("api", "closed", flags=["--model", "opus", bypass])
    assert bypass in home.json("resume", "ap", "--keep-bypass")["session"]["command"]
    assert not (home / "started").exists()
    assert bypass in home.cly("resume", "ap").err
    directory, arguments = past.started()
    assert directory == str(home / "code/api")
    assert arguments[-4:] == ["--model", "opus", "--resume", "api"]


def test_a_session_that_was_never_captured_is_found_and_left_as_it_is(home, past):
    transcript = CodexTranscript(home, directory=home.path).turn("hello", "hi")
    before = transcript.path.read_bytes()
    home.cly("resume", transcript.id[:8])
    assert past.started() == (str(home.path), ["resume", transcript.id])
    assert transcript.path.read_bytes() == before


@pytest.mark.slow
def test_a_deleted_session_is_put_back_first_in_the_chosen_directory(home, past):
    transcript = ClaudeTranscript(home, directory="/gone/api").turn("hello", "long ago")
    home.cly("document")
    transcript.path.unlink()
    assert home.json("resume", transcript.id, status=1)["code"] == "directory-missing"
    assert home.json("resume", transcript.id, "--dir", ".", "--dry-run")["session"]["from_library"]
    assert not list(home.path.glob(".claude/projects/*/*.jsonl"))
    home.cly("resume", transcript.id, "--dir", ".")
    (restored,) = home.path.glob(f".claude/projects/*/{transcript.id}.jsonl")
    assert "long ago" in restored.read_text() and "/gone/api" not in restored.read_text()
    assert past.started()[0] == str(home.path)


def test_an_open_session_is_refused_but_can_be_forked(home, past):
    past.run("api", None, process=str(this_process()))
    assert home.json("resume", "api", status=1)["code"] == "already-open"
    assert home.json("resume", "api", "--fork")["session"]["command"][-1] == "--fork-session"


@pytest.mark.slow
def test_a_name_must_be_unique_across_the_library_and_the_registry(home, past):
    ClaudeTranscript(home, "apex").turn("hello", "hi")
    home.cly("document")
    past.run("api")
    assert home.json("resume", "ap", status=1)["code"] == "session-ambiguous"
    assert home.json("resume", "zz", status=1)["code"] == "session-not-found"


def test_an_imported_session_points_to_handoff(home, past):
    session = {"agent": "claude", "session_id": "told", "started": "2026-01-01T00:00:00Z"}
    session |= {"directory": str(home.path), "messages": [{"role": "user", "content": "hi"}]}
    home.cly("document", "import", home.write("told.json", json.dumps(session)))
    document = home.json("resume", "told", status=1)
    assert document["code"] == "not-resumable" and "handoff" in document["hint"]


def test_full_access_that_codex_would_take_from_the_history_is_overridden(home, past):
    transcript = CodexTranscript(home, directory=home.path).turn("hello", "hi")
    transcript.record(
        "turn_context", approval_policy="never", permission_profile={"type": "disabled"}
    )
    home.cly("document")
    transcript.path.unlink()
    assert "Dropped the permission bypass" in home.cly("resume", transcript.id).err
    safe = ["--sandbox", "workspace-write", "--ask-for-approval", "on-request"]
    assert past.started()[1] == ["resume", transcript.id, *safe]


def test_another_directory_gets_the_turns_since_the_last_capture_too(home, past):
    transcript = past.run("api", "closed")
    home.cly("document")
    transcript.turn("and then", "the latest turn")
    (home / "elsewhere").mkdir()
    home.cly("resume", "api", "--dir", "elsewhere")
    (copy,) = home.path.glob(".claude/projects/*-elsewhere/api.jsonl")
    assert "the latest turn" in copy.read_text()


@pytest.mark.slow
def test_codex_continues_in_the_chosen_directory_although_its_copy_names_another(home, past):
    transcript = CodexTranscript(home, directory="/gone/api").turn("hello", "hi")
    assert home.json("resume", transcript.id, status=1)["code"] == "directory-missing"
    home.cly("resume", transcript.id, "--dir", ".")
    assert past.started() == (str(home.path), ["resume", transcript.id])


def test_opencode_cannot_change_its_directory_and_points_to_a_copy(home):
    session = home.add_sample("opencode")[0]["session_id"]
    document = home.json("resume", session, "--dir", ".", status=1)
    assert document["code"] == "not-resumable" and "--new-id --into" in document["hint"]
