"""`cly handoff`, as far as it needs no real agent."""

import shlex
from pathlib import Path

import pytest

from tests.rig.moving import fake_secret
from tests.rig.transcripts import ClaudeTranscript


@pytest.mark.slow
@pytest.mark.parametrize("target", ["codex", "claude-code"])
def test_new_session_holds_the_prose_and_no_tool_output_or_secret(target, home):
    session = ClaudeTranscript(home).turn(f"Use {fake_secret()} in /code/api/x", "Done.")
    session.tool("TOOL OUTPUT").user("And then?")

    done = home.json("handoff", session.id[:8], "--to", target, "--into", home.path)

    home.cly("document")
    prose = home.prose(done["session_id"])
    assert [role for role, _ in prose] == ["user", "user", "assistant", "user", "assistant"]
    assert prose[0][1].endswith(f"] in {home.path}/x") and session.id in prose[1][1]
    text = Path(done["path"]).read_text()
    assert fake_secret() not in text and "TOOL OUTPUT" not in text
    assert done["resume_command"].endswith(done["session_id"]) and not done["shortened"]


def test_other_agent_is_started_with_a_shortened_file_that_points_to_the_whole(home):
    session = ClaudeTranscript(home, directory=home.path)
    for number in range(40):
        session.turn(f"Question {number} $(touch x)", f"Answer {number} " + "word " * 50)
    agent = home.write("bin/gemini", '#!/bin/sh\nprintf "%s\\n" "$PWD" "$@"\n')
    agent.chmod(0o755)
    home.env["PATH"] = f"{agent.parent}:{home.env['PATH']}"
    words = ["handoff", session.id, "--to", "gemini", "--budget", "3000"]
    planned = home.json(*words, "--dry-run")
    assert not Path(planned["path"]).exists()

    started = home.cly(*words, "--start")

    assert started.out.splitlines() == [str(home.path), *planned["arguments"]]
    assert shlex.split(planned["resume_command"])[4:] == planned["arguments"]
    assert "shortened" in started.err and "touch" not in started.out
    text = Path(planned["path"]).read_text()
    assert "Question 0 " in text and "Answer 39 " in text and "Question 20 " not in text
    assert f"{planned['omitted_messages']} messages are left out" in text
    assert (
        planned["whole_text"] in text and "Question 20 " in Path(planned["whole_text"]).read_text()
    )


def test_new_session_follows_a_redaction_pattern_that_is_newer_than_the_capture(home):
    session = ClaudeTranscript(home).turn("Use hunter-42.", "Done.")
    home.cly("document")
    home.configure("[redaction]\npatterns = ['hunter-[0-9]+']\n")
    done = home.json("handoff", session.id, "--to", "claude", "--no-refresh")
    assert "hunter" not in Path(done["path"]).read_text()


@pytest.mark.slow
def test_agent_that_takes_no_first_prompt_gets_one_to_paste(home):
    session = ClaudeTranscript(home).turn("Hi.", "Hello.")
    done = home.json("handoff", session.id, "--to", "kimi")
    assert done["arguments"] == [f"--add-dir={Path(done['path']).parent}"]
    assert done["path"] in done["prompt_to_paste"]
    assert done["prompt_to_paste"] in home.cly("handoff", session.id, "--to", "kimi").out


def test_workspace_of_the_agent_is_not_moved_to_the_file(home):
    session = ClaudeTranscript(home).turn("Hi.", "Hello.")
    (prompt,) = home.json("handoff", session.id, "--to", "muse")["arguments"]
    assert prompt.startswith("Read the file")


def test_directory_whose_name_is_not_text_is_a_usage_error(home):
    session, folder = ClaudeTranscript(home).turn("Hi.", "Hello."), home / "caf\udce9"
    folder.mkdir()
    for words in (["handoff", "--to", "codex"], ["restore"]):
        assert "not UTF-8" in home.json(*words, session.id, "--into", folder, status=2)["error"]


def test_unknown_agent_is_a_usage_error(home):
    session = ClaudeTranscript(home).turn("Hi.", "Hello.")
    assert home.json("handoff", session.id, "--to", "ed", status=2)["code"] == "usage"


def test_a_config_that_cannot_be_read_is_named(home):
    session = ClaudeTranscript(home).turn("a", "b")
    home.write(".codex/config.toml", "model_provider = ")
    assert "config.toml" in home.cly("handoff", session.id, "--to", "codex").out
