"""Discovery finds only clients whose own environment leads to a store of this throwaway home."""

import json

import pytest

from cly.restore.runs.inventory import is_open
from cly.store.system.process_identity import identify
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

ON = {"CLY_NATIVE_DISCOVERY": "1"}


def native(desk, name, *arguments, **options):
    return desk.spawn(desk.home / "bin" / name, *arguments, terminal=True, **options)


def process_file(home, pid, session_id, ticks):
    fields = {"sessionId": session_id, "procStart": str(ticks), "kind": "interactive"}
    home.write(f".claude/sessions/{pid}.json", json.dumps(fields))


@pytest.mark.slow
def test_only_interactive_clients_on_a_configured_store_are_found(desk, home):
    home.configure('[profiles.work]\nkind = "codex"\nstore = "~/work"\n')
    plain = native(desk, "claude", "--model", "opus", "-r", "abc", "a prompt")
    work = native(desk, "codex", "-C", "sub", env={"CODEX_HOME": str(home / "work")})
    native(desk, "codex", env={"CODEX_HOME": str(home / "unknown")})
    native(desk, "claude", env={"HOME": str(home / "someone-else")})
    native(desk, "claude", "-p", "a job")
    native(desk, "codex", "app-server")
    desk.spawn(home / "bin/claude")
    found = {one["pid"]: one for one in desk.running(env=ON)}
    assert found.keys() == {plain.pid, work.pid}
    assert found[plain.pid]["session_id"] == "abc"
    assert found[plain.pid]["resume_options"]["args"] == ["--model", "opus"]
    assert (found[work.pid]["profile"], found[work.pid]["directory"]) == ("work", f"{work.cwd}/sub")
    assert desk.running() == []


def test_a_client_that_hides_its_arguments_may_be_a_server_and_is_left_alone(desk):
    desk.install("kimi")
    native(desk, "kimi")
    assert desk.running(env=ON) == []


def test_a_wrapper_and_its_children_are_one_run(desk, home):
    history = CodexTranscript(home)
    subagent = CodexTranscript(home, source={"subagent": "review"})
    holds = f"held = open({str(history.path)!r}), open({str(subagent.path)!r})"
    env = f"dict(os.environ, ACT='', PREPARE={holds!r})"
    act = f"import subprocess; subprocess.run(sys.argv, env={env})"
    wrapper = native(desk, "codex", env={"ACT": act})
    desk.starts(2)
    found = desk.running(env=ON)
    assert [(one["pid"], one["session_id"]) for one in found] == [(wrapper.pid, history.id)]


@pytest.mark.slow
@pytest.mark.parametrize(("age", "expected"), [(0, "exact"), (1, None)])
def test_a_process_file_counts_only_for_the_process_that_wrote_it(desk, home, age, expected):
    client = native(desk, "claude")
    process_file(home, client.pid, "exact", identify(client.pid).start - age)
    [found] = desk.running(env=ON)
    assert (found["session_id"], found["fresh"]) == (expected, bool(expected))


@pytest.mark.slow
def test_a_discovered_run_can_be_bound(desk, home):
    history = ClaudeTranscript(home).turn("a", "b")
    native(desk, "claude")
    run_id = desk.running(env=ON)[0]["run_id"]
    for words, code in [((run_id, "absent"), "history-missing"), (("zz", "a"), "run-not-found")]:
        assert home.json("snapshot", "bind", *words, env=ON, status=1)["code"] == code
    assert not is_open("claude", history.id)
    home.cly("snapshot", "bind", run_id, history.id, env=ON)
    assert is_open("claude", history.id, str(home / ".claude"))
