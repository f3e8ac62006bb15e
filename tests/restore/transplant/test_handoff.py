"""`cly handoff`, as far as it needs no real agent."""

import random
import shlex
from pathlib import Path

import pytest

from cly.restore.transplant.handoff import shorten
from cly.store.model import Message
from tests.restore.transplant.conftest import fake_secret
from tests.rig.transcripts import ClaudeTranscript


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


def test_unknown_agent_is_a_usage_error(home):
    session = ClaudeTranscript(home).turn("Hi.", "Hello.")
    assert home.json("handoff", session.id, "--to", "ed", status=2)["code"] == "usage"


def test_shortening_keeps_both_ends_within_the_budget_and_says_so():
    rng = random.Random(1)
    for _ in range(300):
        sizes = [rng.choice([1, 50, 700, 9000]) for _ in range(rng.randint(1, 20))]
        messages = [Message(str(n), "user", None, "x" * size) for n, size in enumerate(sizes)]
        budget = rng.choice([1000, 5000, 50_000])

        kept, omitted, is_shortened = shorten(messages, budget, "")

        assert sum(each.content.count("x") for each in kept) <= budget
        assert (kept[0].id, kept[-1].id) == ("0", messages[-1].id)
        assert len([each for each in kept if each.id != "gap"]) + omitted == len(messages)
        is_marked = any("Shortened" in each.content for each in kept)
        assert is_shortened == is_marked == (kept != messages)
