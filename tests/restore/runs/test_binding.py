import os

import pytest

from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def test_an_unknown_conversation_gets_candidates_and_no_guess(desk, home):
    desk.codex()
    desk.launch("codex", cwd="code/web")
    wanted = CodexTranscript(home, directory=home / "code/web").turn("a", "b")
    CodexTranscript(home, directory=home / "code/other").turn("a", "b")
    os.utime(CodexTranscript(home, directory=home / "code/web").turn("a", "b").path, (1, 1))
    bound, unbound = desk.running()
    assert (bound["candidates"], unbound["candidates"]) == ([], [wanted.id])
    assert unbound["session_id"] is None
    assert wanted.id in home.cly("snapshot", "status").out


@pytest.mark.slow
def test_adoption_checks_the_process_the_history_and_the_flags(desk, home):
    desk.install("unusual")
    pid = desk.spawn(home / "bin/unusual").pid
    history = ClaudeTranscript(home).turn("a", "b")

    def adopt(*options, pid=pid, session_id=history.id, status=0):
        words = [pid, "--kind", "claude", "--session-id", session_id, *options]
        return home.json("snapshot", "adopt", *words, status=status)

    assert adopt(pid=2**30, status=1)["code"] == "process-not-found"
    assert adopt(session_id="absent", status=1)["code"] == "history-missing"
    assert "--novel" in adopt("--resume-arg=--novel", status=2)["error"]
    adopt()
    assert desk.running()[0]["resume_options"]["permissions"] == "unknown"
    adopt("--bypass", "--resume-arg=--model", "--resume-arg=opus")
    [run] = desk.running()
    assert run["resume_options"]["args"] == ["--model", "opus", "--dangerously-skip-permissions"]


@pytest.mark.slow
def test_adopted_codex_has_its_recorded_permissions_unless_others_are_stated(desk, home):
    full = {"approval_policy": "never", "permission_profile": {"type": "disabled"}}
    history = CodexTranscript(home).record("turn_context", **full)
    adopt = ["snapshot", "adopt", desk.spawn(home / "bin/codex").pid, "--session-id", history.id]
    home.cly(*adopt)
    assert desk.running()[0]["bypass"]
    home.cly(*adopt, "--resume-arg=--sandbox=read-only")
    assert desk.running()[0]["resume_options"]["args"] == ["--sandbox=read-only"]
