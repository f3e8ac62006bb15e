"""`cly ps`: each conversation's status, title and command."""

import json
import os
import subprocess

import pytest

from cly.store.system.process_identity import identify, this_process
from tests.rig.past import DAY, HOUR


def test_each_end_has_its_status(home, past):
    past.run("running", None, process=str(this_process()))
    past.run("hungup", flags=["--model", "opus"], ago=2 * HOUR)
    past.run("shot", None, ago=3 * DAY)
    past.run("done", "closed")
    past.run("odd", "unknown", reason="meteor")
    sessions = past.sessions()
    assert {name: each["status"] for name, each in sessions.items()} == {
        "running": "live",
        "hungup": "interrupted",
        "shot": "killed",
        "odd": "interrupted",
    }
    assert past.statuses()["done"] == "closed"
    assert sessions["hungup"]["command"] == [
        str(home / "bin/claude"),
        *("--model", "opus", "--resume", "hungup"),
    ]
    rows = {line.split()[0]: " ".join(line.split()) for line in home.cly("ps").out.splitlines()}
    assert rows["hungup"] == "hungup claude interrupted 2h about hungup ~/code/hungup"
    assert rows["shot"].startswith("shot claude killed 3d")
    assert rows["odd"].endswith("unknown end reason 'meteor', counted as a crash")


def test_a_recycled_pid_is_not_live(past):
    own = this_process()
    past.run("reused", None, process=f"{own.pid}:{own.start - 1}:{own.boot}")
    past.run("rebooted", None, process=f"{own.pid}:{own.start}:earlier")
    assert past.statuses() == {"reused": "killed", "rebooted": "killed"}


def test_the_last_run_of_a_conversation_speaks_for_it(past):
    past.run("mended", None, ago=HOUR)
    past.run("mended", "closed")
    past.run("again", "closed", ago=HOUR)
    past.run("again")
    assert past.statuses() == {"mended": "closed", "again": "interrupted"}


def test_torn_lines_and_unknown_events_are_skipped(past):
    past.run("first")
    with past.registry.open("ab") as file:
        file.write(b'{"v":1,"ts":"2026-\n\0\0\0[1]\n')
    past.event("probe", session_id="first", anc=[[1, "init"]])
    past.event("start", ts="never", process="x", agent="claude", session_id="bad", transcript="\0")
    past.run("second")
    assert past.statuses() == {"first": "interrupted", "second": "interrupted", "bad": "killed"}


def test_a_newer_registry_is_refused(home, past):
    past.event("start", v=2)
    assert home.json("ps", status=1)["code"] == "format-too-new"


def test_a_title_is_redacted_harmless_and_follows_a_rename(home, past):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    transcript = past.run("secret", title=f"\x1b[2J use {secret}")
    shown = home.cly("ps").out + (home.state / "titles-1.json").read_text()
    assert "use [REDACTED" in shown
    assert secret not in shown and "\x1b" not in shown
    transcript.tool("x" * 2_000_000).append({"type": "custom-title", "customTitle": "billing"})
    assert past.sessions()["secret"]["title"] == "billing"


@pytest.mark.slow
def test_a_chosen_title_replaces_the_agents(home, past):
    past.run("api", title="the agent's title")
    assert past.sessions()["api"]["title"] == "the agent's title"
    home.cly("rename", "api", "Pool timeouts")
    assert past.sessions()["api"]["title"] == "Pool timeouts"


def test_a_new_redaction_pattern_reaches_a_title_that_was_cached(home, past):
    past.run("api", title="use hunter-42")
    assert past.sessions()["api"]["title"] == "use hunter-42"
    home.configure("[redaction]\npatterns = ['hunter-[0-9]+']\n")
    assert "hunter" not in home.cly("ps").out + (home.state / "titles-1.json").read_text()


@pytest.mark.slow
def test_a_process_file_reveals_a_kill_that_no_hook_saw(home, past):
    past.run("early")
    past.registry.unlink()
    file = {"sessionId": "early", "cwd": str(home / "code/early"), "kind": "interactive"}
    file |= {"procStart": "1", "startedAt": past.now * 1000}
    home.write(".claude/sessions/4999999.json", json.dumps(file))
    job = file | {"sessionId": "job", "entrypoint": "sdk-cli"}
    home.write(".claude/sessions/4999998.json", json.dumps(job))
    assert past.statuses() == {"early": "killed"}
    home.cly("forget", "early")
    home.cly("prune", "--days", "0")
    assert past.statuses() == {"early": "closed"}


def test_a_daemon_that_lets_go_means_closed_unless_it_was_shutting_down(home, past):
    def host(name, daemon, released=None):
        fields = {"process": daemon, "agent": "codex", "session_id": name}
        past.event("hosted", DAY, **fields, directory=str(home.path), store=str(home / ".codex"))
        if released:
            past.event("released", released, **fields)

    alive, dead = str(this_process()), "5000001:1:earlier"
    host("open", alive)
    host("left", alive, released=10)
    host("back", alive, released=20)
    past.event("hosted", 5, process=alive, agent="codex", session_id="back")
    host("cut", dead)
    host("quit", dead, released=5 * HOUR)
    host("shutdown", dead, released=HOUR)
    assert past.statuses() == {
        "open": "live",
        "left": "closed",
        "back": "live",
        "cut": "killed",
        "quit": "closed",
        "shutdown": "interrupted",
    }


def test_the_state_folder_is_made_private_again(home, past):
    home.state.chmod(0o755)
    home.cly("ps")
    assert home.state.stat().st_mode & 0o777 == 0o700


def test_a_client_that_outlived_its_window_is_pointed_out(past):
    window, terminal = os.openpty()
    with subprocess.Popen(["sleep", "200"], stdin=terminal) as client:
        try:
            past.run("orphan", None, process=str(identify(client.pid)))
            os.close(terminal)
            os.close(window)
            assert f"end process {client.pid}" in past.sessions()["orphan"]["note"]
        finally:
            client.kill()
