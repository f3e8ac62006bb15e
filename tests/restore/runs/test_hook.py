import json
import subprocess

import pytest

from cly.restore.runs.fold import read_runs
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.waiting import wait_until


def start(session_id, source="startup"):
    return {"hook_event_name": "SessionStart", "session_id": session_id, "source": source}


def end(session_id, reason):
    return {"hook_event_name": "SessionEnd", "session_id": session_id, "reason": reason}


def firing(agent, *events):
    """Makes a stand-in agent run the hook through a shell, as the real ones do."""
    call = f"subprocess.run('{CLY} hook {agent}; true', shell=True, input=event, text=True)"
    return {"PREPARE": f"import subprocess\nfor event in {list(map(json.dumps, events))}: {call}"}


def test_hook_records_the_kernels_arguments_and_never_the_prompt(desk, home):
    flags = ["--model", "two words", "--append-system-prompt", "be\nbrief"]
    command = [home / "bin/claude", *flags, "--novel=x", "the prompt"]
    started = desk.spawn(*command, env=firing("claude", start("a")), terminal=True)
    [run] = read_runs()
    assert (run.identity.pid, run.status, run.directory) == (started.pid, "live", started.cwd)
    assert (list(run.flags), run.dropped) == (flags, ("--novel",))
    assert "the prompt" not in (home.state / "runs.jsonl").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "reason", "outcome"),
    [
        ("claude", "other", "interrupted"),
        ("claude", "prompt_input_exit", "closed"),
        ("claude", "novel", "unknown"),
        ("codex", "other", "closed"),
    ],
)
def test_an_end_reason_means_what_that_agent_means(desk, home, agent, reason, outcome):
    events = firing(agent, start("a"), end("a", reason))
    desk.spawn(home / "bin" / agent, env=events, terminal=True)
    assert [(run.outcome, run.reason) for run in read_runs()] == [(outcome, reason)]


def test_hooks_follow_a_switch_in_a_launched_run(desk):
    desk.claude("--ide", env=firing("claude", start("next", "clear")))
    [running] = desk.running()
    assert (running["session_id"], running["profile"]) == ("next", "claude")
    assert running["resume_options"]["args"] == ["--ide"]


def test_jobs_and_daemons_are_no_runs(desk, home):
    desk.spawn(home / "bin/claude", "-p", "hi", env=firing("claude", start("a")), terminal=True)
    desk.spawn(home / "bin/codex", "app-server", env=firing("codex", start("b")), terminal=True)
    desk.launch("claude", env=firing("claude", start("c")) | {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
    assert read_runs() == []


def test_a_caller_that_is_no_agent_is_never_recorded(home):
    home.cly("hook", "claude", stdin=json.dumps(start("a")))
    assert read_runs() == []


@pytest.mark.parametrize(
    "data",
    [b"", b"{", b"\xff\0", b"[" * 100_000, b" " * 20_000_000, json.dumps(start("../x")).encode()],
    ids=["empty", "torn", "binary", "deep", "huge", "path"],
)
def test_bad_input_is_silent(desk, home, data):
    told = {"CLAUDE_PID": str(desk.spawn(home / "bin/claude", terminal=True).pid)}
    result = home.cly("hook", "claude", stdin=data, env=told)
    assert (result.out, result.err, read_runs()) == ("", "", [])


def test_an_unwritable_registry_is_silent_and_noted(desk, home):
    home.state.mkdir(parents=True)
    (home.state / "runs.jsonl").symlink_to(home.state)
    told = {"CLAUDE_PID": str(desk.spawn(home / "bin/claude").pid)}
    result = home.cly("hook", "claude", stdin=json.dumps(start("a")), env=told)
    assert (result.out, result.err) == ("", "")
    assert "IsADirectoryError" in (home.state / "hook-failure.log").read_text()


@pytest.mark.slow
def test_input_that_never_ends_does_not_hold_the_agent(home):
    with subprocess.Popen([CLY, "hook", "claude"], stdin=subprocess.PIPE, env=home.env) as hook:
        assert hook.wait(60) == 0


@pytest.mark.slow
def test_an_ending_session_is_captured(home):
    ended = ClaudeTranscript(home).turn("keep this", "kept")
    event = end(ended.id, "other") | {"transcript_path": str(ended.path)}
    home.cly("hook", "claude", stdin=json.dumps(event))
    wait_until(lambda: list(home.library.glob("sessions/claude/*/*.md")), "the capture")
    assert home.prose(ended.id) == [("user", "keep this"), ("assistant", "kept")]


@pytest.mark.parametrize("command", [["hook", "claude"], ["codex"]])
def test_the_fast_paths_import_nothing_heavy(desk, home, command):
    env = {"PYTHONPROFILEIMPORTTIME": "1", "ACT": "sys.exit()"}
    imports = home.cly(*command, stdin=json.dumps(start("a")), env=env).err
    assert "cly.restore.runs.log" in imports
    assert not [name for name in ("typer", "msgspec", "psutil", "subprocess") if name in imports]
