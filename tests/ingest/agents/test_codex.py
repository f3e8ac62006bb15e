import json
import shutil

import pytest
import zstandard

from tests.ingest.agents.test_claude import read
from tests.rig.transcripts import CodexTranscript


def fork_of(home, parent):
    base = {"thread_id": parent.id, "end_byte_offset": parent.path.stat().st_size}
    return CodexTranscript(home, forked_from_id=parent.id, history_base=base, started="2026-04-01")


def test_response_item_without_an_event_is_not_prose(home):
    transcript = CodexTranscript(home).item("user", "# AGENTS.md instructions for /code")
    transcript.record("turn_context", model="gpt-test").turn("continue", "ok")
    transcript.item("assistant", "compaction summary").turn("continue", "ok")
    transcript.record("compacted", replacement_history=[{"role": "user", "content": "continue"}])

    session, prose = read(transcript)
    assert prose == ["continue", "ok", "continue", "ok"]
    assert (session.model, session.branch, session.unknown_records) == ("gpt-test", "main", {})


def test_editor_context_is_not_prose(home):
    prompt = "# Context from my IDE setup:\n\n- a.py\n\n## My request for Codex:\nfix it\n"
    assert read(CodexTranscript(home).user(prompt))[1] == ["fix it"]


def test_fork_inherits_up_to_its_fork_point_even_after_its_parent_is_gone(home):
    root = CodexTranscript(home).turn("one", "two")
    parent = fork_of(home, root).turn("three", "four")
    root.turn("root goes on", "alone")
    read(root)
    fork = fork_of(home, parent).turn("five", "six")
    root.path.unlink()

    session, prose = read(fork)
    assert prose == ["one", "two", "three", "four", "five", "six"]
    assert (session.forked_from, session.started[:7]) == (parent.id, "2026-04")

    parent.path.unlink()
    shutil.rmtree(home.library / ".cache")
    assert read(fork.user("seven"))[1] == [*prose, "seven"]


def test_archived_and_compressed_rollout_is_the_same_session(home):
    transcript = CodexTranscript(home).turn("a", "b")
    read(transcript)
    transcript.turn("c", "d")
    compressed = zstandard.compress(transcript.path.read_bytes())
    home.write(f".codex/archived_sessions/{transcript.path.name}.zst", compressed)
    transcript.path.unlink()

    assert read(transcript)[1] == ["a", "b", "c", "d"]
    assert len(home.sessions()) == 1


def test_corrupt_compressed_rollout_is_named(home):
    path = home.write(".codex/sessions/rollout-x.jsonl.zst", b"not zstd at all")
    (problem,) = home.json("document", status=1)["problems"]
    assert problem["path"] == str(path)
    assert "zstd" in problem["cause"]


@pytest.mark.slow
def test_rollout_from_2025_has_no_wrapper(home):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    records = [
        {"id": "early", "timestamp": "2025-07-01T10:00:00.000Z", "git": {"branch": "dev"}},
        {"record_type": "state"},
        message("user", "<environment_context>\n<cwd>/old</cwd>\n</environment_context>"),
        message("user", "<b>hello</b>"),
        {"type": "reasoning", "id": "rs_1", "summary": []},
        message("assistant", "hi"),
    ]
    home.write(".codex/sessions/rollout-2025.jsonl", "".join(json.dumps(r) + "\n" for r in records))

    (session,) = home.json("list")["sessions"]
    assert (session["directory"], session["branch"]) == ("/old", "dev")
    assert home.prose("early") == [("user", "<b>hello</b>"), ("assistant", "hi")]


def test_name_comes_from_the_index_file_whatever_the_database_holds(home):
    transcript = CodexTranscript(home).turn("a", "b")
    home.write(".codex/state_5.sqlite", b"malformed")
    assert read(transcript)[0].title == "a"
    names = ({"id": transcript.id, "thread_name": name} for name in ("first", "second"))
    home.write(".codex/session_index.jsonl", "".join(json.dumps(name) + "\n" for name in names))
    assert read(transcript)[0].title == "second"


def test_subagent_stays_with_its_parent(home):
    parent = CodexTranscript(home).turn("a", "b")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    child = CodexTranscript(home, source=source).turn("side task", "done")

    session, prose = read(parent)
    assert prose == ["a", "b"]
    assert [file.name for file in session.native] == [
        "rollout.jsonl",
        f"subagents/{child.id}.jsonl",
    ]
    assert len(home.sessions()) == 1
