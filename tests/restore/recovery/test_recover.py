"""`cly recover`: what is offered, what is replayed, and that each session opens once."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from cly.store.system.process_identity import this_process
from tests.rig.login import FakeSystemctl, run_login
from tests.rig.past import DAY, HOUR, MINUTE
from tests.rig.waiting import wait_until


@pytest.mark.slow
def test_the_latest_wave_is_selected_and_old_deaths_are_hidden(past):
    past.run("newest", ago=HOUR)
    past.run("within", ago=HOUR + 29 * MINUTE)
    past.run("before", ago=HOUR + 31 * MINUTE)
    past.run("ancient", ago=15 * DAY)
    past.run("done", "closed")
    assert set(past.planned()) == {"newest", "within"}
    assert set(past.planned("--all")) == {"newest", "within", "before"}
    assert set(past.planned("--all", "--older")) == {"newest", "within", "before", "ancient"}
    assert set(past.planned("anc")) == {"ancient"}
    assert past.windows() == []


def test_a_power_cut_takes_idle_sessions_too_but_not_a_kill_that_was_known(past):
    past.run("known", None, ago=3 * DAY, process="5:1:last")
    past.event("gone", 2 * DAY, process="5:1:last")
    past.run("older", None, ago=5 * DAY, boot="earlier")
    past.run("idle", None, ago=3 * DAY, boot="last")
    past.run("busy", None, ago=HOUR, boot="last")
    assert set(past.planned()) == {"idle", "busy"}


def test_without_a_terminal_it_lists_and_opens_nothing(home, past):
    assert home.json("recover", status=3)["code"] == "nothing-to-recover"
    past.run("api")
    result = home.cly("recover", status=3)
    assert "about api" in result.out and "--all" in result.err
    assert past.windows() == []


def test_the_window_replays_the_flags_and_names_what_it_drops(home, past):
    flags = ["--model", "opus", "--append-system-prompt", "a 'b' $(c);\né"]
    wrapper = ["caffeinate", "-i", "--"]
    bypass = "--dangerously-skip-permissions"
    past.run("api", flags=[*flags, bypass], dropped=["--shiny"], wrapper=wrapper)
    session = home.json("recover", "api")["sessions"][0]
    assert (session["result"], session["dropped_flags"]) == ("opened", [bypass, "--shiny"])
    window = home.cly("_open", home.state, past.tickets()[0])
    directory, arguments = past.started()
    assert directory == str(home / "code/api")
    assert arguments[:3] == ["-i", "--", str(home / "bin/claude")]
    assert arguments[-6:] == [*flags, "--resume", "api"]
    assert bypass in window.err and "--shiny" in window.err


def test_a_key_in_a_flag_is_replayed_but_not_shown(home, past):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    settings = f'{{"env": {{"GH": "{secret}"}}}}'
    past.run("api", flags=["--settings", settings])
    shown = home.cly("recover", "--dry-run").out
    assert "--settings" in shown and secret not in shown
    assert settings in past.planned()["api"]["command"]


BYPASSES = {
    "claude": [
        "--dangerously-skip-permissions",
        "--allow-dangerously-skip-permissions",
        "--permission-mode bypassPermissions",
        "--permission-mode=bypassPermissions",
        '--settings {"permissions":{"defaultMode":"bypassPermissions"}}',
        "--settings ../open.json",
    ],
    "codex": [
        "--yolo",
        "--dangerously-bypass-approvals-and-sandbox",
        "-s danger-full-access",
        "--sandbox=danger-full-access",
        "-c sandbox_mode=danger-full-access",
        "--profile open",
    ],
    "gemini": ["--yolo", "-y", "--approval-mode yolo"],
    "qwen": ["--yolo", "-y", "--approval-mode=yolo"],
}


def test_bypass_is_dropped_in_every_spelling_unless_it_is_kept(home, past):
    settings = '{"permissions": {"defaultMode": "bypassPermissions"}}'
    home.write("code/open.json", settings.encode("utf-16"))
    home.write(".codex/config.toml", '[profiles.open]\nsandbox_mode = "danger-full-access"\n')
    cases = {
        f"{agent}{number}": (agent, spelling.split())
        for agent, spellings in BYPASSES.items()
        for number, spelling in enumerate(spellings)
    }
    for name, (agent, flags) in cases.items():
        past.run(name, agent=agent, flags=["--model", "m", *flags])
    dropped, kept = past.planned("--all"), past.planned("--all", "--keep-bypass")
    for name, (_, flags) in cases.items():
        assert flags[-1] not in dropped[name]["command"] and dropped[name]["dropped_flags"], name
        assert "m" in dropped[name]["command"], name
        assert flags[-1] in kept[name]["command"] and not kept[name]["dropped_flags"], name


def test_runs_at_once_open_each_session_once(home, past):
    for name in ("api", "ops", "web"):
        past.run(name)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: home.cly("recover", "--all", status=None), range(3)))
    assert sorted(run.status for run in runs) == [0, 3, 3]
    wait_until(lambda: len(past.tickets()) >= 3, "three windows")
    assert past.windows() == ["api", "ops", "web"]


def test_a_window_that_never_came_or_failed_can_be_asked_for_again(past):
    for name, ago in ("lost", 2 * MINUTE), ("failed", 1), ("coming", 1):
        past.run(name, ago=HOUR)
        past.event("restoring", ago, agent="claude", session_id=name)
    past.event("launch-failed", agent="claude", session_id="failed", reason="exit 1")
    planned = past.planned("--all")
    assert set(planned) == {"lost", "failed"}
    assert "exit 1" in planned["failed"]["note"]


def test_one_missing_directory_does_not_stop_the_rest(home, past):
    past.run("api")
    past.run("moved")
    past.run("unused").path.unlink()
    shutil.rmtree(home / "code/moved")
    document = home.json("recover", "--all", status=1)
    assert document["code"] == "recovery-incomplete" and "code/moved" in document["error"]
    codes = {each["session_id"]: each["code"] for each in document["sessions"]}
    assert codes == {"api": None, "moved": "directory-missing"}
    assert past.sessions()["unused"]["command"] is None


@pytest.mark.slow
def test_a_history_that_the_agent_deleted_is_put_back(home, past):
    transcript = past.run("api")
    home.cly("document")
    transcript.path.unlink()
    assert past.planned()["api"]["title"] == "about api"
    assert not transcript.path.exists()
    home.cly("recover", "--all")
    assert "answer of api" in transcript.path.read_text()


@pytest.mark.slow
def test_a_history_that_cannot_be_put_back_does_not_stop_the_rest(home, past):
    past.run("web", ago=HOUR)
    folder = past.run("api").path.parent
    home.cly("document")
    shutil.rmtree(folder)
    folder.symlink_to("on-a-disk-that-is-not-mounted")
    document = home.json("recover", "--all", status=1)
    codes = {each["session_id"]: each["code"] for each in document["sessions"]}
    assert codes == {"api": "io-error", "web": None}


def test_a_fork_copies_the_live_sessions_only(past):
    past.run("running", None, process=str(this_process()))
    past.run("dead")
    planned = past.planned("--fork")
    assert list(planned) == ["running"]
    assert planned["running"]["command"][1:] == ["--resume", "running", "--fork-session"]


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        ("nope", 1, "session-not-found"),
        ("a", 1, "session-ambiguous"),
        ("apex", 3, "nothing-to-recover"),
        ("api --terminal hyper", 2, "terminal-unknown"),
        ("api --terminal iterm", 1, "terminal-missing"),
    ],
)
def test_a_bad_request_opens_nothing(arguments, status, code, home, past):
    past.run("api")
    past.run("apex", "closed")
    assert home.json("recover", *arguments.split(), status=status)["code"] == code
    assert past.windows() == []


@pytest.mark.slow
def test_login_opens_only_the_picker_and_once_for_each_crash(home, past):
    FakeSystemctl(home)
    home.write("bin/term", '#!/bin/sh\necho "$@" >> "$HOME/windows"\n')
    home.env["PATH"] += f":/{'long/' * 300}bin"
    service = home.json("install", "--login")["login"]["path"]
    assert run_login(home, service).status == 0
    assert past.tickets() == []
    past.run("api", None, boot="last", flags=["--dangerously-skip-permissions"])
    assert [run_login(home, service).status for _ in range(2)] == [0, 0]
    window = wait_until(past.tickets, "the window")
    assert window.count("_open") == 1
    assert len(" ".join(window)) < 1024, "Terminal.app drops what is typed past that"
    os.utime(home.state / "windows" / window[-1], (0, 0))  # That window never opened.
    run_login(home, service)
    wait_until(lambda: past.tickets() == window * 2, "a second window")
    shown = home.run(*window)
    assert "about api" in shown.out + shown.err
    run_login(home, service)
    assert past.tickets() == window * 2
    assert home.json("uninstall")["removed"] == [service]
