"""`cly setup` and `cly uninstall --all`."""

import json
import shutil

import pytest

from cly.store.errors import ClyError
from cly.store.remotes.encryption import new_key
from cly.store.system.detached import running_detached
from cly.store.system.locks import locked
from tests.rig.devices import Device
from tests.rig.home import CLY
from tests.rig.login import FakeSystemctl
from tests.rig.processes import is_alive
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.waiting import wait_until

SETTINGS = (".claude/settings.json", ".claude.json", ".codex/config.toml", ".codex/hooks.json")


@pytest.fixture(autouse=True)
def systemctl(home, other_home):
    FakeSystemctl(other_home)
    yield FakeSystemctl(home)
    for each in (home, other_home):
        if (each.state / "workers").exists():
            each.cly("document", "stop", status=None)


def files_of(home):
    """Return every file that is not cly's own."""
    paths = (path for path in home.path.rglob("*") if path.is_file() or path.is_symlink())
    return {p: p.read_bytes() for p in paths if "cly" not in p.relative_to(home.path).parts}


def steps(document, status):
    return {each["step"] for each in document["steps"] if each["status"] == status}


def test_without_a_terminal_or_with_dry_run_nothing_changes(home):
    ClaudeTranscript(home).turn("First", "One")
    before = set(home.path.rglob("*"))
    assert Device(home.path).do("setup", ok=False)["code"] == "confirmation-required"
    planned = home.json("setup", "--dry-run", "--backup", home / "disk")
    assert steps(planned, "planned") >= {"capture", "hooks", "mcp", "backup", "login", "collector"}
    assert set(home.path.rglob("*")) == before


def test_an_existing_backup_asks_for_its_key_in_setups_own_terms(home, other_home):
    first = Device(home.path)
    first.talk("First")
    first.do("remote", "add", "disk", home / "disk", "--encrypt")
    first.sync()
    planned = Device(other_home.path).do("setup", "--dry-run", "--backup", home / "disk", ok=False)
    [failed] = [each for each in planned["steps"] if each["status"] == "failed"]
    assert failed["code"] == "key-required" and "Add --key FILE" in failed["hint"]


@pytest.mark.slow
def test_failed_steps_are_named_a_second_run_completes_them_and_all_can_be_undone(
    home, systemctl, tmp_path
):
    ClaudeTranscript(home).turn("First", "One")
    home.write(".claude.json", '\ufeff{\r\n\t"mcpServers": { }\r\n}')
    home.write(".codex/config.toml", '# Mine\nmodel = "x"')
    (home / ".codex/sessions").mkdir()
    home.write(".gemini/settings.json", "// Nothing yet.\n")
    home.write(".claude/settings.json", "{broken")
    (disk := tmp_path / "disk").write_text("A file is in the way.")
    systemctl.refuse("enable")
    command = ("setup", "--yes", "--backup", disk)

    first = home.json(*command, status=1)
    assert steps(first, "failed") == {"hooks", "backup", "login"}
    assert steps(first, "done") >= {"capture", "mcp", "collector"}
    home.cly("uninstall", "--all", "--yes", status=1)

    disk.unlink()
    home.write(".claude/settings.json", '{"model": "opus"}')
    (home.path.with_name("home-systemctl") / "refuse-enable").unlink()
    before = files_of(home)
    assert before[home / ".codex/config.toml"] == b'# Mine\nmodel = "x"'
    assert steps(home.json(*command), "done") >= {"hooks", "backup", "sync", "login"}
    assert not steps(home.json(*command), "done")
    pid = home.json("status")["collector"]["pid"]
    assert "which is running" in home.cly("uninstall", "--dry-run").out

    assert home.json("uninstall", "--all", status=1)["code"] == "confirmation-required"
    assert "backup.key" in home.cly("uninstall", "--all", "--yes").out
    assert not is_alive(pid)
    assert files_of(home) == before


def end_a_session(home):
    """Return a session whose hook has just started its capture, and that process."""
    transcript = ClaudeTranscript(home).turn("Last", "Words")
    event = {"hook_event_name": "SessionEnd", "session_id": transcript.id}
    event["transcript_path"] = str(transcript.path)
    home.cly("hook", "claude", stdin=json.dumps(event).encode())
    [process] = running_detached(str(home.state))
    return transcript, process


@pytest.mark.slow
def test_uninstalling_all_lets_the_capture_of_an_ended_session_finish(home):
    transcript, process = end_a_session(home)
    Device(home.path).do("uninstall", "--all", "--yes")
    assert not is_alive(process.pid)
    assert [each["session_id"] for each in Device(home.path).listed()] == [transcript.id]


def test_uninstalling_all_stops_a_background_task_that_does_not_finish(home, monkeypatch):
    monkeypatch.setattr("cly.cli.uninstalling._FINISH_SECONDS", 0.3)
    with locked(home.library / ".cly.lock", wait=0, busy=ClyError("The lock is held.")):
        _, process = end_a_session(home)
        Device(home.path).do("uninstall", "--all", "--dry-run")
        assert is_alive(process.pid)
        Device(home.path).do("uninstall", "--all", "--yes")
        assert not is_alive(process.pid)


@pytest.mark.slow
def test_a_remote_that_never_had_the_library_does_not_get_it_unasked(home):
    ClaudeTranscript(home).turn("Private", "Yes")
    home.cly("remote", "add", "team", home / "team")
    assert steps(home.json("setup", "--yes", status=1), "failed") == {"backup"}
    assert home.json("document", "status")["collector"]["commands"] == [["document", "capture"]]
    assert not (home / "team").exists()


@pytest.mark.slow
def test_the_questions_in_a_terminal_and_the_key_on_a_second_machine(home, other_home, tmux):
    ClaudeTranscript(home).turn("First", "One")
    before = files_of(home)
    assert tmux.start(CLY, "setup").wait_for("Where should").press("C-c").wait_exit() == 130
    assert (files_of(home), home.library.exists()) == (before, False)

    pane = tmux.start(CLY, "setup").wait_for("Where should").type("~/disk").press("Enter")
    pane.wait_for("(MCP)?").press("Enter").wait_for("earlier sessions?").press("n", "Enter")
    assert pane.wait_exit() == 0, pane.screen()
    assert "key is ~/.config/cly/keys/backup.key" in pane.screen()
    assert json.loads((home / ".claude.json").read_text())["mcpServers"]["cly"]["args"] == ["mcp"]
    assert not (home.state / "briefed").exists()

    pane = tmux.start(CLY, "setup", "--backup", home / "disk", env=other_home.env)
    pane.wait_for("its key file?").type(home / ".config/cly/keys/backup.key").press("Enter")
    assert pane.wait_exit() == 0, pane.screen()
    assert len(other_home.sessions()) == 1


def test_from_an_empty_home_to_a_second_one_and_back_to_nothing(
    home, other_home, agents, other_agents, model, tmp_path
):
    def settings(machine):
        return {n: (machine / n).exists() and (machine / n).read_bytes() for n in SETTINGS}

    disk = tmp_path / "disk"
    for each in (agents, other_agents):
        each.trust("code/api")
    home.configure("[service]\ninterval = 2\n")
    before = settings(home), settings(other_home)
    [key] = home.json("setup", "--yes", "--backup", disk)["keys"]
    assert "cly" in agents.run("codex", "mcp", "list").out

    session = agents.turn("codex", "Remember the kumquat")

    def is_backed_up():
        status = home.json("status", status=None)
        return status["ok"] and status["sessions"] and status["remotes"][0]["unsent"] == 0

    wait_until(lambda: is_backed_up() and len(home.prose(session)) == 2, "a backup", interval=1)
    wait_until(is_backed_up, "the backup of the whole turn", interval=1)
    home.cly("document", "stop")
    moved = shutil.move(disk, tmp_path / "moved")
    disk.write_text("No backup is here.")
    home.cly("document", "start")
    wait_until(lambda: home.json("status", status=1)["remotes"][0]["failing_since"], "a failure")

    other_home.write("wrong.key", new_key())
    recover = ("setup", "--yes", "--backup", moved, "--key")
    assert steps(other_home.json(*recover, "wrong.key", status=1), "failed") == {"backup"}
    other_home.cly(*recover, key)
    other_home.cly("--json", "resume", session, cwd=other_home / "code/api")
    assert other_agents.turn("codex", "Go on", resume=session) == session
    assert "Remember the kumquat" in json.dumps(model.requests[-1], default=vars)

    for machine, original in zip((home, other_home), before, strict=True):
        pid = machine.json("status", status=None)["collector"]["pid"]
        machine.cly("uninstall", "--all", "--yes")
        assert not is_alive(pid)
        assert not list(machine.path.glob(".config/**/cly-*"))
        assert settings(machine) == original
