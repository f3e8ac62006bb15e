import json
from pathlib import Path

import pytest

from cly.restore.runs import log
from cly.store.system.process_identity import ProcessId, identify
from tests.rig.home import CLY
from tests.rig.processes import is_alive


def reload(home, *options, **how):
    return home.json("snapshot", "reload", *options, **how)


def receipt(document):
    return json.loads(Path(document["receipt"]).read_text())


@pytest.mark.slow
def test_reload_stops_families_spares_daemons_and_reopens(desk, home):
    desk.install("tool")
    spawn = "[subprocess.Popen(c, env={}) for c in (['%s'], [sys.argv[0], 'app-server'])]"
    codex = desk.codex("--search", env={"ACT": "import subprocess;" + spawn % (home / "bin/tool")})
    tool, daemon = sorted(desk.starts(3)[1:], key=lambda one: one.arguments)
    selected = home.json("snapshot")["snapshot_id"]
    later = desk.claude()

    preview = reload(home, "--dry-run")
    assert [one["pids"] for one in preview["stop"]] == [[codex.pid, tool.pid], [later.pid]]
    assert reload(home, status=1)["code"] == "confirmation-required"
    assert len(home.json("snapshot", "list")["snapshots"]) == 1
    assert is_alive(codex.pid)

    done = reload(home, "--yes")
    assert [is_alive(one.pid) for one in (codex, tool, later, daemon)] == [False] * 3 + [True]
    assert desk.starts(5)[4].arguments == ["resume", codex.history.id, "--search"]
    assert (receipt(done)["status"], receipt(done)["snapshot_id"]) == ("done", selected)
    latest = home.json("snapshot", "restore", "--dry-run")
    assert (latest["snapshot_id"], len(latest["sessions"])) == (done["recovery_snapshot_id"], 2)


@pytest.mark.slow
def test_a_survivor_prevents_all_reopening_unless_forced(desk, home):
    stubborn = desk.claude(env={"PREPARE": "signal.signal(signal.SIGTERM, signal.SIG_IGN)"})
    home.cly("snapshot")
    failed = reload(home, "--yes", "--timeout", "0.1", status=1)
    assert (failed["code"], receipt(failed)["survivors"]) == ("stop-failed", [stubborn.pid])
    assert not desk.windows()
    reload(home, "--yes", "--timeout", "0.1", "--force")
    assert not is_alive(stubborn.pid)
    desk.starts(2)


def test_a_recycled_pid_is_neither_listed_nor_signalled(desk, home):
    desk.claude()
    home.cly("snapshot")
    desk.crash()
    bystander = identify(desk.spawn(home / "bin/codex").pid)
    for start, boot in [(bystander.start - 1, bystander.boot), (bystander.start, "earlier")]:
        process = str(ProcessId(bystander.pid, start, boot))
        log.append("start", process=process, agent="codex", session_id="abc", source="launch")
    assert desk.running() == []
    assert reload(home, "--force")["stop"] == []
    assert bystander.is_alive()
    desk.starts(3)


@pytest.mark.slow
def test_a_failed_preflight_stops_nothing(desk, home):
    running = desk.claude()
    home.cly("snapshot")
    running.history.path.unlink()
    assert reload(home, "--yes", status=1)["code"] == "preflight-failed"
    assert is_alive(running.pid)


@pytest.mark.slow
def test_a_partial_launch_is_recorded_and_can_be_completed(desk, home):
    for _ in range(3):
        desk.claude()
    selected = home.json("snapshot")["snapshot_id"]
    left = home.write("windows-left", "1")
    failed = reload(home, "--yes", status=1)
    assert f"cly snapshot restore {selected}" in failed["hint"]
    assert [one["status"] for one in receipt(failed)["sessions"]] == ["opened", "failed", "planned"]
    desk.starts(4)
    left.unlink()
    completed = home.json("snapshot", "restore", selected)
    assert [one["status"] for one in completed["sessions"]] == ["active", "opened", "opened"]
    desk.starts(6)


@pytest.mark.slow
def test_reload_from_inside_an_agent_is_refused(desk, home):
    desk.claude()
    home.cly("snapshot")
    inside = f"os.system('{CLY} snapshot reload --yes --json > ~/answer')"
    desk.claude(env={"PREPARE": inside})
    assert json.loads((home / "answer").read_text())["code"] == "inside-agent"
    assert len(desk.running()) == 2


@pytest.mark.slow
def test_only_the_typed_word_for_an_unchanged_desk_goes_ahead(desk, home, tmux):
    first = desk.claude()
    home.cly("snapshot")

    def asking():
        return tmux.start(CLY, "snapshot", "reload").wait_for("Type reload")

    assert asking().wait_for(first.history.id).type("yes").press("Enter").wait_exit() == 3
    stale = asking()
    desk.codex()
    assert stale.type("reload").press("Enter").wait_for("has changed").wait_exit() == 1
    assert is_alive(first.pid)
    assert asking().type("reload").press("Enter").wait_for("Receipt").wait_exit() == 0
    assert not is_alive(first.pid)
