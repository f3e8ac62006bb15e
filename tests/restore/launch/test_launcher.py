import fcntl
import json
import os
import re
import signal
import uuid

import psutil
import pytest

from cly.restore.runs.fold import read_runs
from tests.rig.home import CLY
from tests.rig.processes import is_alive
from tests.rig.waiting import wait_until

EXIT = {"ACT": "sys.exit(0)"}
AWKWARD = [
    "a b",
    "it's",
    '"q"',
    "$(touch pwned)",
    ";",
    "two\nlines",
    "é日本",
    "",
    "--json",
    "--help",
]


@pytest.mark.parametrize("words", [["codex"], ["run", "codex"]])
def test_arguments_and_exit_status_pass_through(desk, home, words):
    home.cly(*words, "--", *AWKWARD, env={"ACT": "sys.exit(42)"}, status=42)
    assert desk.starts()[0].arguments == ["--", *AWKWARD]


def test_input_and_output_pass_through(desk, home):
    act = {"ACT": "print(sys.stdin.read().upper(), end=''); sys.exit()"}
    result = home.cly("codex", stdin="typed", env=act)
    assert (result.out, result.err) == ("TYPED", "")


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_agent_gets_the_environment_and_signal_state_of_the_shell(home, agent):
    home.write(f"bin/{agent}", "#!/bin/sh\nenv; exec grep ^Sig[BI] /proc/self/status\n").chmod(
        0o755
    )
    env = {"PATH": f"{home / 'bin'}:{home.env['PATH']}", "LANG": "C"}
    direct = home.run(home / "bin" / agent, env=env).out.splitlines()
    launched = home.cly(agent, env=env).out.splitlines()
    assert sorted(line for line in launched if not line.startswith("CLY_RUN=")) == sorted(direct)


def test_new_claude_conversation_gets_an_exact_id_and_hooks(desk, home):
    home.cly("claude", "--model", "opus", "the secret plan", env=EXIT)
    _, session_id, _, settings, *rest = desk.starts()[0].arguments
    assert rest == ["--model", "opus", "the secret plan"]
    assert uuid.UUID(session_id).version == 4
    assert set(json.loads((home / settings).read_text())["hooks"]) == {"SessionStart", "SessionEnd"}
    assert [(run.session_id, run.flags) for run in read_runs()] == [
        (session_id, ("--model", "opus"))
    ]
    assert "secret plan" not in (home.state / "runs.jsonl").read_text()


@pytest.mark.parametrize("flags", [["-c"], ["--resume"], ["-r", "abc", "--fork-session"]])
def test_an_id_is_never_guessed(desk, home, flags):
    home.cly("claude", *flags, env=EXIT)
    assert "--session-id" not in desk.starts()[0].arguments
    assert read_runs()[0].session_id is None


@pytest.mark.parametrize(
    ("words", "env"),
    [
        (["claude", "-p", "hi"], {}),
        (["claude", "mcp", "list"], {}),
        (["codex", "-m", "x", "exec", "hi"], {}),
        (["claude"], {"CLY_TRACK": "0"}),
        (["claude"], {"CLY_TRACK": "False"}),
        (["claude"], {"CLY_BIN": "codex"}),
    ],
)
def test_jobs_and_untracked_runs_are_started_as_typed(desk, home, words, env):
    home.cly(*words, env=EXIT | env)
    assert desk.starts()[0].arguments == words[1:]
    assert desk.starts()[0].program.endswith(env.get("CLY_BIN", words[0]))
    assert not home.state.exists()


def test_another_executable_is_tracked_on_request(desk, home):
    home.cly("claude", env=EXIT | {"CLY_BIN": "codex", "CLY_TRACK": "yes"})
    assert read_runs()[0].agent == "claude"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_broken_tracking_stops_the_agent_only_when_it_is_required(desk, home, agent):
    broken = EXIT | {"CLY_STATE_HOME": str(home.write("a-file", "") / "state")}
    assert "cannot be tracked" in home.cly(agent, env=broken | {"CLY_TRACK": "1"}, status=1).err
    assert not desk.starts()
    assert "not tracked" in home.cly(agent, "hi", env=broken).err
    assert desk.starts()[0].arguments == ["hi"]


@pytest.mark.slow
def test_unknown_names_and_missing_executables_are_named(home):
    assert "Did you mean `cly snapshot`" in home.cly("snapshto", status=2).err
    assert "no profile 'nope'" in home.cly("run", "nope", status=1).err
    assert "'muse' was not found" in home.cly("muse", status=1).err
    assert "cly run work" in home.cly("run", "--help").out


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGTERM, "interrupted"), (signal.SIGHUP, "interrupted"), (signal.SIGKILL, "killed")],
)
@pytest.mark.parametrize("target", ["launcher", "agent"])
def test_a_signal_to_either_process_ends_both_by_it(desk, target, number, status):
    started = desk.launch("codex")
    os.kill(started.pid if target == "agent" else started.process.pid, number)
    assert started.process.wait(60) == -number
    wait_until(lambda: not is_alive(started.pid), "the agent to end")
    assert read_runs()[0].status == status


def test_an_agent_that_exits_cleanly_on_a_signal_was_still_interrupted(desk, home):
    polite = {"PREPARE": "signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))"}
    started = desk.launch("codex", env=polite)
    started.process.terminate()
    assert started.process.wait(60) == 0
    home.cly("codex", env=EXIT)
    assert [run.status for run in read_runs()] == ["interrupted", "closed"]


def test_a_signal_arrives_once_whether_sent_to_the_group_or_to_the_launcher(desk, home):
    # The wake-up pipe gets a byte for each delivery, where a Python handler may merge two.
    counts = (
        "log = os.open(os.path.expanduser('~/signals'), os.O_WRONLY | os.O_NONBLOCK); "
        "signal.set_wakeup_fd(log); "
        "[signal.signal(n, lambda *_: None) for n in (signal.SIGTERM, signal.SIGWINCH)]"
    )
    log = home.write("signals", "")
    launcher = desk.launch("codex", env={"PREPARE": counts}).process
    wait_until(lambda: len(launcher.children()) == 2, "the launcher to settle")
    expected = []

    def send(kill, number):
        kill(launcher.pid, number)
        expected.append(number)
        wait_until(lambda: len(log.read_bytes()) >= len(expected), "the signal")

    for kill in (os.killpg, os.kill, os.killpg):
        if kill is os.killpg:  # So that the agent has taken its own before a copy could follow.
            launcher.suspend()
            wait_until(lambda: launcher.status() == psutil.STATUS_STOPPED, "the launcher to stop")
        send(kill, signal.SIGTERM)
        launcher.resume()
        send(os.kill, signal.SIGWINCH)  # Passed on after any copy, since its number is higher.
    assert list(log.read_bytes()) == expected
    family = launcher.children()
    launcher.kill()
    wait_until(lambda: not any(map(is_alive, family)), "all that it started to end")


def test_keys_and_job_control_reach_the_agent(desk, home, tmux):
    counts = "signal.signal(signal.SIGINT, lambda *_: print('interrupt seen', flush=True))"
    shell = tmux.start("bash", "--norc", env={"PREPARE": counts, "PS1": "ready> "})
    shell.wait_for("ready>").type(f"{CLY} codex").press("Enter")
    agent = psutil.Process(desk.starts(1)[0].pid)
    shell.press("C-c").wait_for("interrupt seen")
    shell.press("C-z").wait_for("Stopped")
    assert agent.status() == psutil.STATUS_STOPPED
    shell.type("fg").press("Enter")
    wait_until(lambda: agent.status() != psutil.STATUS_STOPPED, "the agent to go on")
    assert shell.screen().count("interrupt seen") == 1
    agent.terminate()
    shell.type("echo status $?").press("Enter").wait_for(re.compile("status 143"))


@pytest.mark.slow
@pytest.mark.parametrize(("offers", "added"), [("--no-daemon", ["--no-daemon"]), ("--old", [])])
def test_codex_leaves_its_daemon_where_it_can(home, offers, added):
    script = f'#!/bin/sh\n[ "$1" = --help ] && echo asked >> ~/asked && echo {offers}\necho "$@"'
    program = home.write("node_modules/codex", script)
    program.chmod(0o755)
    home.configure(f'[profiles.codex]\nbin = "{program}"\n')
    with home.write(".codex/thread-writer-locks/abc.lock", "").open() as lock:
        assert home.cly("codex", "resume", "abc").out.split() == [*added, "resume", "abc"]
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert home.cly("codex", "resume", "abc").out.split() == ["resume", "abc"]
    assert home.cly("codex").out.split() == added
    assert (home / "asked").read_text() == "asked\n"


@pytest.mark.slow
def test_the_conversation_that_codex_holds_open_is_recorded_before_a_crash(desk, home):
    home.write("bin/wrapper", "#!/bin/sh\nsh -c 'codex; true'; true\n").chmod(0o755)
    home.configure('[profiles.codex]\nbin = "wrapper"\n')
    session_id = str(uuid.uuid4())
    name = f".codex/sessions/2026/03/01/rollout-2026-03-01T00-00-00-{session_id}.jsonl"
    desk.launch("codex", env={"PREPARE": f"held = open({str(home.write(name, '{}'))!r})"})
    wait_until(lambda: read_runs()[0].session_id == session_id, "the launcher to see it")
