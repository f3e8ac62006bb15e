"""`cly status`, and the reminder that other commands give."""

import json
import shutil

import pytest

from cly.store.sync.exchange import Exchange
from tests.rig.devices import Device
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript


@pytest.fixture
def device(home):
    device = Device(home.path)
    device.talk("First")
    device.do("remote", "add", "disk", home / "disk", "--encrypt")
    device.sync()
    return device


def amiss(device, check, *options):
    findings = device.do("status", *options, ok=None)["findings"]
    return [each for each in findings if each["check"] == check and each["status"] != "ok"]


def test_an_empty_home_needs_setup_and_is_left_empty(home):
    done = home.cly("status", status=1)
    assert "cly setup" in done.out
    assert "Pending" not in done.out
    assert not list(home.path.iterdir())


def test_unsent_sessions_are_counted(device):
    assert device.do("status", ok=False)["remotes"][0]["unsent"] == 0
    device.talk("Second")
    device.sync("--pull")
    assert "1 session is unsent" in amiss(device, "backup")[0]["message"]
    device.sync()
    assert device.do("status", ok=False)["remotes"][0]["unsent"] == 0


def test_what_is_captured_during_a_merging_sync_counts_as_unsent(device, tmp_path, monkeypatch):
    other = Device(tmp_path / "other")
    other.do(
        "remote", "add", "disk", device / "disk", "--key", device / ".config/cly/keys/disk.key"
    )
    other.talk("Elsewhere")
    other.sync()
    finish = Exchange._finish
    monkeypatch.setattr(Exchange, "_finish", lambda *given: (device.talk("Late"), finish(*given)))
    assert device.sync()["pulled"] == 1
    assert device.do("status", ok=False)["remotes"][0]["unsent"] == 1


@pytest.mark.parametrize("answer", [("--undo", "gone"), ("--held",)])
def test_another_devices_erasure_needs_attention_until_it_is_answered(device, tmp_path, answer):
    device.talk("Doomed", "gone")
    device.sync()
    other = Device(tmp_path / "other")
    other.do(
        "remote", "add", "disk", device / "disk", "--key", device / ".config/cly/keys/disk.key"
    )
    other.sync()
    other.do("erase", "gone", "--yes")
    assert not amiss(device, "erasures")
    device.sync()
    [finding] = amiss(device, "erasures")
    assert "claude:gone" in finding["message"] and f"cly erase {answer[0]}" in finding["fix"]
    device.do("erase", *answer, "--yes")
    assert not amiss(device, "erasures")


@pytest.mark.parametrize("lost", ["disk", ".config/cly/keys"])
def test_a_lost_backup_or_key_is_a_problem_for_status_and_doctor(device, lost):
    shutil.rmtree(device / lost)
    [problem] = [each for each in amiss(device, "backup") if each["status"] == "problem"]
    assert problem in device.do("doctor", ok=False)["findings"]


def test_only_check_contacts_a_remote(device):
    (device / "disk").rename(device / "elsewhere")
    device.write("disk/other.txt", "Something else.")
    assert not amiss(device, "remotes")
    assert amiss(device, "remotes", "--check")


def test_pending_notes_show_once_notes_are_used(device):
    assert "Pending" not in device.cly("status", status=1).out
    (device / "vault").mkdir()
    device.do("document", "publish", "--to", device / "vault")
    assert "1 to review" in device.cly("status", status=1).out


@pytest.mark.slow
def test_a_day_of_failed_backups_is_told_at_a_terminal_until_one_succeeds(device, home, tmux):
    (device / "disk").rename(device / "away")
    device.write("disk", "A file in its place.")
    device.sync(ok=False)

    def is_reminded():
        pane = tmux.start(CLY, "list", "--all")
        pane.wait_exit()
        return "backups began to fail" in pane.screen()

    assert not is_reminded()
    for path in home.state.glob("outcomes/*/*.json"):
        if (outcome := json.loads(path.read_text()))["failing_since"]:
            path.write_text(json.dumps(outcome | {"failing_since": "2020-01-01T00:00:00.000Z"}))
    device.sync(ok=False)
    assert is_reminded()
    assert not device.cly("list").err
    (device / "disk").unlink()
    (device / "away").rename(device / "disk")
    device.sync()
    assert not is_reminded()


def test_only_a_first_capture_says_where_it_went(home):
    transcript = ClaudeTranscript(home).turn("First", "One")
    assert "~/.local/share/cly/library" in home.cly("capture").out
    transcript.user("More")
    assert home.cly("capture", "--agent", "claude").out == "Captured 1 session (1 updated).\n"
