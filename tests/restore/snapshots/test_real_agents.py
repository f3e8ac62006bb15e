"""Real Claude Code and Codex in a private tmux server, against the loopback model."""

import psutil
import pytest

from tests.rig.home import CLY
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _no_capture(home):
    home.env["CLY_HOOK_CAPTURE"] = "0"


def say(pane, text):
    pane.submit(text).wait_for(f"Echo: {text}")


def running(home, **options):
    return {one["agent"]: one for one in home.json("snapshot", "status", **options)["sessions"]}


def reopened(home, tmux):
    """By agent, the pane and the process of each window that a restore opened."""
    found = {}
    for agent, run in wait_until(lambda: len(r := running(home)) == 2 and r, "two runs").items():
        process = psutil.Process(run["pid"])
        [pane] = [pane for pane in tmux.panes() if pane.pid == process.ppid()]
        found[agent] = (pane.wait_ready(agent), process)
    return found


def test_a_desk_comes_back_after_a_crash(home, model, agents, tmux):
    api, web, db = agents.trust("code/api"), agents.trust("code/my wéb"), agents.trust("db")
    claude_flags = ["--model", "opus", "--add-dir", str(db), "--effort", "low"]
    codex_flags = ["-s", "workspace-write", "--add-dir", str(db), "-a", "never"]
    claude = tmux.start(CLY, "claude", *claude_flags, cwd=api).wait_ready("claude")
    codex = tmux.start(CLY, "codex", *codex_flags, cwd=web).wait_ready("codex")
    wait_until(lambda: all(run["fresh"] for run in running(home).values()), "unused windows")
    say(claude, "a conversation to leave")
    say(codex, "another to leave")
    before = running(home)
    claude.submit("/clear")
    old_ids = (None, before["claude"]["session_id"])
    wait_until(lambda: running(home)["claude"]["session_id"] not in old_ids, "Claude to switch")
    codex.wait_idle("codex", turns=1).submit("/new")
    locks = home / ".codex/thread-writer-locks"
    left = before["codex"]["session_id"]
    wait_until(lambda: {lock.stem for lock in locks.glob("0*")} - {left}, "Codex to switch")
    for pane, agent in ((claude, "claude"), (codex, "codex")):
        say(pane.wait_ready(agent), f"remember {agent} fig")
        assert running(home)[agent]["session_id"] != before[agent]["session_id"]
    saved = {one["agent"]: one["session_id"] for one in home.json("snapshot")["sessions"]}
    tmux.crash()

    home.cly("snapshot", "restore", "--terminal", "tmux")
    windows = reopened(home, tmux)
    network = ["-c", "sandbox_workspace_write.network_access=false"]
    expected = {
        "claude": (api, [*claude_flags, "--resume", saved["claude"]]),
        "codex": (web, ["resume", saved["codex"], *codex_flags, *network]),
    }
    for agent, (directory, arguments) in expected.items():
        pane, process = windows[agent]
        assert (process.cwd(), process.cmdline()[-len(arguments) :]) == (str(directory), arguments)
        say(pane, f"what was it, {agent}")
        asked = model.asked(f"what was it, {agent}")
        assert any(f"Echo: remember {agent} fig" in request.text for request in asked)


def test_clients_that_cly_did_not_launch_are_found_and_reloaded(home, agents, tmux):
    home.env["CLY_NATIVE_DISCOVERY"] = "1"
    say(tmux.start_agent(agents, "claude", "--model", "opus"), "found by its process file")
    say(tmux.start_agent(agents, "codex", cwd="code/web"), "behind the daemon")
    daemons, found = agents.codex_daemons(), running(home)
    assert daemons
    assert (bool(found["claude"]["history"]), found["codex"]["session_id"]) == (True, None)
    [rollout] = home.path.glob(".codex/sessions/*/*/*/*.jsonl")
    home.cly("snapshot", "bind", found["codex"]["run_id"], rollout.stem[-36:])
    home.cly("snapshot")

    home.cly("snapshot", "reload", "--yes", "--terminal", "tmux", "--timeout", "60")
    assert all(daemon.is_running() for daemon in daemons)
    windows = reopened(home, tmux)
    windows["claude"][0].wait_for("found by its process file")
    say(windows["codex"][0].wait_for("behind the daemon"), "and on we go")


def test_codex_does_not_bring_a_dropped_bypass_back(home, agents, tmux):
    pane = tmux.start(CLY, "codex", "--yolo", cwd=agents.trust("code")).wait_ready("codex")
    say(pane, "with no sandbox")
    assert home.json("snapshot")["sessions"][0]["bypass"]
    tmux.crash()
    (home.state / "snapshot.key").unlink()  # Now it counts as another machine's.
    home.cly("snapshot", "restore", "--terminal", "tmux")
    say(tmux.panes()[0].wait_ready("codex"), "and now")
    assert not running(home)["codex"]["bypass"]
