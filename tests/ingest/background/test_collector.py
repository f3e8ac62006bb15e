import json
import signal
import subprocess
import tomllib

import pytest

from cly.ingest.background import service
from cly.ingest.background.collector import collector_status
from tests.rig.embedding import model_folder, use_model
from tests.rig.home import CLY
from tests.rig.login import run_login
from tests.rig.processes import is_alive
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.waiting import wait_until


def commits(home):
    counted = home.library.exists() and home.run("git", "-C", home.library, "rev-list", "HEAD")
    return len(counted.out.split()) if counted else 0


def first_round():
    return wait_until(lambda: (status := collector_status()).rounds and status, "a round")


@pytest.mark.slow
def test_the_collector_commits_what_is_appended_until_it_is_stopped(home):
    transcript = ClaudeTranscript(home).turn("First", "One")
    CodexTranscript(home).turn("Not", "selected")
    started = home.json("document", "start", "--interval", "0.3", "--agent", "claude-code")
    wait_until(lambda: commits(home) == 1, "the first commit")

    transcript.user("Second")
    wait_until(lambda: commits(home) == 2, "the second commit")

    assert home.json("document", "stop")["stopped"]
    assert not is_alive(started["collector"]["pid"])
    assert not home.json("document", "stop")["stopped"]
    assert [each["session_id"] for each in home.sessions()] == [transcript.id]
    assert home.prose(transcript.id)[-1] == ("user", "Second")
    home.fsck()


@pytest.mark.slow
def test_the_service_embeds_and_status_tells_while_it_cannot(home):
    def failures():
        findings = home.json("status", status=1)["findings"]
        return [each["message"] for each in findings if each["check"] == "service"]

    ClaudeTranscript(home, "bread").turn("Knead the dough and let it rise.", "Noted.")
    use_model(home, home / "nowhere")
    home.cly("document", "start")
    first_round()
    [failure] = failures()
    assert "The embed job began to fail" in failure
    home.cly("document", "stop")

    use_model(home, model_folder())
    home.cly("document", "start")
    first_round()
    assert not failures()
    assert home.json("search", "making a loaf")["hits"][0]["session_id"] == "bread"


@pytest.mark.slow
def test_of_several_starts_at_once_one_wins(home):
    command = [CLY, "document", "start", "--json"]
    starts = [subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE) for _ in range(3)]
    replies = [json.loads(start.communicate()[0]) for start in starts]

    assert sorted(reply["started"] for reply in replies) == [False, False, True]
    assert {reply["collector"]["pid"] for reply in replies} == {collector_status().pid}
    assert home.json("document", "start", "--interval", "5", status=1)["code"] == "worker-running"
    assert home.json("document", "watch", status=1)["code"] == "worker-running"


def test_watch_reports_each_round_and_ends_cleanly(home):
    ClaudeTranscript(home).turn("First", "One")
    command = [CLY, "document", "watch", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=home.env, **pipes) as watch:
        try:
            assert first_round().pid == watch.pid
        finally:
            watch.send_signal(signal.SIGTERM)
        out, err = watch.communicate()

    assert (watch.returncode, json.loads(out)["collector"]["rounds"]) == (0, 1)
    assert b"Captured 1 session" in err
    assert commits(home) == 1


@pytest.mark.slow
def test_the_service_publishes_to_the_remembered_vault(home):
    ClaudeTranscript(home).turn("First", "One")
    config = home.configure("[service]\npublish = true\n")
    (home / "vault").mkdir()
    home.cly("document", "publish", "--to", home / "vault", "--name", "{title}", "--remember")
    assert "vault" in config.read_text() and not list((home / "vault").rglob("*.md"))
    home.cly("document", "start")
    wait_until(lambda: list((home / "vault").rglob("First.md")), "the note")
    home.cly("document", "stop")


@pytest.mark.slow
def test_sync_follows_each_capture(home, other_home, tmp_path):
    transcript = ClaudeTranscript(home).turn("First", "One")
    for machine in (home, other_home):
        machine.cly("remote", "add", "disk", tmp_path / "remote")

    home.cly("document", "start", "--sync")

    assert first_round().last_error is None
    other_home.cly("sync")
    assert [each["session_id"] for each in other_home.sessions()] == [transcript.id]


@pytest.mark.parametrize("options", [("--interval", "0"), ("--interval", "nan"), ("--agent", "x")])
def test_bad_options_start_nothing(home, options):
    assert home.json("document", "start", *options, status=2)["code"] == "usage"
    assert not collector_status().running


@pytest.mark.slow
@pytest.mark.parametrize("service", ["systemd", "xdg-autostart"])
def test_a_login_starts_the_collector_with_the_stores_of_the_shell(home, systemctl, service):
    if service != "systemd":
        systemctl.refuse("all")
    ClaudeTranscript(home).turn("First", "One")
    (home / ".claude").rename(home / "my 100% $store")
    assert not home.json("document", "startup")["enabled"]
    store = {"CLAUDE_CONFIG_DIR": "my 100% $store"}
    enabled = home.json("document", "startup", "enable", "--interval", "1200", env=store)
    assert (enabled["service"], collector_status().running) == (service, False)

    assert run_login(home, enabled["path"]).status == 0

    assert first_round().interval == 1200
    assert commits(home) == 1
    assert home.json("document", "startup", "disable")["removed"] == [enabled["path"]]


@pytest.mark.slow
def test_a_login_keeps_the_variables_that_exclusions_and_stores_need(home, systemctl):
    home.configure('[exclude]\ndirectories = ["${CLIENT}/api"]\n')
    ClaudeTranscript(home, directory="/client/api").turn("Confidential", "Yes")
    history = "# aider chat started at 2026-03-01 10:00:00\n\n#### Hello  \n\nHi\n"
    env = {"CLIENT": "/client", "AIDER_CHAT_HISTORY_FILE": str(home.write("chat.md", history))}
    assert run_login(home, home.json("document", "startup", "enable", env=env)["path"]).status == 0
    first_round()
    assert [session["agent"] for session in home.sessions()] == ["aider"]


@pytest.mark.parametrize("config", ["[redaction]\npatterns = ['(']", "[exclude]\nagents = 1"])
def test_a_config_that_would_fail_every_round_starts_nothing(home, config):
    home.configure(config)
    assert home.json("document", "start", status=None)["code"] == "config-invalid"
    assert not collector_status().running


def saved(home):
    return tomllib.loads((home / ".config/cly/config.toml").read_text())["service"]


@pytest.mark.slow
@pytest.mark.parametrize("first", ["start", "startup enable"])
def test_a_login_keeps_the_sync_whichever_command_came_first(home, first):
    home.cly("remote", "add", "disk", home / "remote")
    commands = [("start", "--sync"), ("startup", "enable")]
    for words in commands if first == "start" else commands[::-1]:
        home.cly("document", *words)
    home.cly("document", "stop")

    assert run_login(home, home.json("document", "startup")["path"]).status == 0

    assert saved(home) == {"collect": True, "sync": True}
    assert ("sync", "--no-refresh") in first_round().commands


@pytest.mark.slow
def test_the_parts_share_one_process_and_one_login_file_and_switch_apart(home):
    pid = home.json("document", "start", "--agent", "codex")["collector"]["pid"]
    assert home.json("snapshot", "auto", "enable")["worker"]["pid"] == pid
    home.cly("document", "startup", "enable")
    home.cly("install", "--login", "--agent", "claude")
    assert len(list(home.path.glob(".config/systemd/user/*.service"))) == 1

    assert home.json("document", "startup", "disable")["removed"] == []
    assert collector_status().pid == pid
    home.cly("document", "stop")
    assert not collector_status().running
    assert home.json("snapshot", "auto")["worker"]["running"]

    home.cly("uninstall")
    home.cly("snapshot", "auto", "disable")
    assert not service.is_running()
    assert not service.login_files()


@pytest.mark.slow
def test_the_service_follows_the_config_file_and_outlasts_a_broken_one(home):
    home.configure("[service]\ncollect = true\n")
    pid = home.json("document", "start")["collector"]["pid"]
    home.configure("[service]\ncollect = true\ninterval = 0.2\n")
    wait_until(lambda: collector_status().rounds > 1, "the shorter interval")
    home.configure("[service]\ncollect = true\ninterval = 0\n[")
    wait_until(lambda: "config.toml" in (collector_status().last_error or ""), "a failed round")
    home.configure("[service]\ncollect = false\n")
    wait_until(lambda: not is_alive(pid), "the service's end")


def test_a_broken_config_file_does_not_prevent_a_stop(home):
    home.cly("document", "start")
    home.configure("[")
    assert home.json("document", "stop")["stopped"]
