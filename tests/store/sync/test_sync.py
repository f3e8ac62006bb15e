"""Devices reach the same history through a remote."""

import gc
import json
import shutil
import sys

import psutil
import pytest

from tests.rig.devices import Device, Requests
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

folder_only = pytest.mark.parametrize("place", ["folder"], indirect=True)


def test_an_empty_machine_recovers_everything(place, home, other_home):
    expected = home.add_sample("claude") + home.add_sample("codex")
    home.cly("document")
    assert "It is empty" in home.cly("remote", "add", "origin", place.url).out
    assert f"pushed {len(expected)} sessions" in home.cly("sync").out
    place.connect(other_home)
    assert other_home.json("remote", "add", "origin", place.url)["devices"] == 1
    assert f"pulled {len(expected)} sessions" in other_home.cly("sync").out
    assert other_home.git("rev-parse", "main") == home.git("rev-parse", "main")
    assert other_home.sessions() == home.sessions()
    assert len(list(other_home.library.glob("sessions/*/*/*.md"))) == len(expected)
    other_home.fsck()


@folder_only
def test_merges_are_real_commits_and_devices_settle(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("from a"), b.talk("from b")
    a.sync(), b.sync(), a.sync()
    assert a.head() == b.head()
    assert len(a.git("log", "-1", "--format=%P").split()) == 2
    assert a.prompts() == {"from a", "from b"}
    head, files = a.head(), place.files()
    for device in (b, a):
        with Requests().watching() as requests:
            device.sync()
        assert len(requests.keys) == 3 + 2
    assert (a.head(), b.head(), place.files()) == (head, head, files)


@folder_only
def test_two_devices_that_merge_at_once_make_the_same_commit(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("from a"), b.talk("from b")
    a.sync("--push"), b.sync("--push")
    assert a.prompts() == {"from a"}
    files = place.files()
    a.sync("--pull"), b.sync("--pull")
    assert (a.head(), place.files()) == (b.head(), files)


@folder_only
def test_a_continued_session_is_one_and_a_diverged_one_is_two(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    first = a.talk("start")
    second = b.take_over(first).turn("further", "yes")
    b.do("document")
    a.sync(), b.sync(), a.sync()
    assert [session["message_count"] for session in a.listed()] == [4]
    first.turn("apricot", "one"), second.turn("blueberry", "two")
    a.do("document"), b.do("document"), a.sync()
    b.sync(), a.sync()
    for device in (a, b):
        assert len(device.listed()) == 2
        assert device.prompts() == {"start", "further", "apricot", "blueberry"}
        for word in ("apricot", "blueberry"):
            assert device.do("search", word, "--no-refresh")["hits"]
    assert a.do("document")["commits"] == b.do("document")["commits"] == []


@folder_only
def test_both_sides_of_a_diverged_codex_session_are_kept_and_restorable(place, tmp_path):
    a, b, c = (Device(tmp_path / name, place) for name in "abc")
    first = CodexTranscript(a).turn("start", "ok")
    second = CodexTranscript(b, first.id)
    second.path.write_bytes(first.path.read_bytes())
    second.clock = first.clock.replace(hour=1)
    first.turn("apricot", "same"), second.turn("blueberry", "same")
    a.do("document"), b.do("document"), a.sync()
    (side,) = b.sync()["diverged"]
    c.sync()
    assert c.prompts() == {"start", "apricot", "blueberry"}
    restored = c.do("restore", side, "--into", c.path)["sessions"][0]["path"]
    prompt = c.do("show", side, "--no-refresh")["session"]["messages"][2]["content"]
    with open(restored) as file:
        assert prompt in file.read()


@folder_only
def test_growth_sends_only_what_is_new_and_a_dry_run_nothing(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    transcript = ClaudeTranscript(a)
    for number in range(400):
        transcript.turn(f"question {number}", f"{hash(str(number)):x} " * 40)
    a.do("document")
    foreseen = a.sync("--dry-run")
    assert (foreseen["pushed"], place.folder.exists()) == (1, False)
    assert a.sync()["sent_bytes"] == foreseen["sent_bytes"]
    assert b.sync("--dry-run")["received_bytes"] > 0 and not b.library.exists()
    before = set((a.library / ".git/objects/pack").glob("*.pack"))
    transcript.turn("more", "yes")
    a.do("document")
    (pack,) = set((a.library / ".git/objects/pack").glob("*.pack")) - before
    assert a.sync()["sent_bytes"] <= pack.stat().st_size


@folder_only
def test_a_recovery_knows_its_size_when_the_devices_have_settled(place, tmp_path):
    a, b, c = (Device(tmp_path / name, place) for name in "abc")
    a.talk("one"), a.sync(), b.sync()
    (pack,) = place.folder.glob("packs/*.pack.zst")
    assert c.sync("--dry-run")["received_bytes"] == pack.stat().st_size


@folder_only
def test_a_large_pull_is_installed_and_indexed_at_once(place, tmp_path, monkeypatch):
    monkeypatch.setattr("cly.store.sync.admission._WORTH_A_THREAD", 1)
    monkeypatch.setattr("cly.store.sync.packs.PACK_BYTES", 700)
    a, b, empty = (Device(tmp_path / name, place) for name in "abc")
    a.talk("apricot"), a.sync(), b.talk("blueberry"), b.sync(), empty.sync()
    for device in (b, empty):
        device.fsck(), device.do("verify")
        assert device.do("search", "apricot", "--no-refresh")["hits"]
        assert device.prompts() == {"apricot", "blueberry"}
        assert len(list(device.library.glob("sessions/*/*/*.md"))) == 2


@folder_only
def test_one_sync_carries_history_between_two_remotes(place, tmp_path):
    a, b, c = Device(tmp_path / "a", place), Device(tmp_path / "b"), Device(tmp_path / "c", place)
    for device in (a, b):
        device.do("remote", "add", "second", tmp_path / "second")
    b.talk("from b"), b.sync(), a.do("sync"), c.sync()
    assert c.prompts() == {"from b"}


@pytest.mark.slow
@folder_only
def test_small_packs_on_a_remote_are_merged_in_passing(place, tmp_path, monkeypatch):
    monkeypatch.setattr("cly.store.sync.plan._MOST_OF_A_SIZE", 3)
    a, b = (Device(tmp_path / name, place) for name in "ab")
    for number in range(9):
        a.talk(f"talk {number}"), a.sync()
    assert sum(key.endswith(".pack.zst") for key in place.files()) <= 4
    b.sync()
    assert a.head() == b.head()


@folder_only
def test_clocks_change_no_outcome(place, tmp_path, monkeypatch):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 4e9)
        short = a.talk("start")
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1000.0)
        b.take_over(short).turn("longer", "yes")
        b.do("document")
    a.sync(), b.sync(), a.sync()
    assert a.prompts() == b.prompts() == {"start", "longer"}
    a.fsck()


@folder_only
def test_an_emptied_or_rolled_back_remote_is_filled_again(place, tmp_path):
    a = Device(tmp_path / "a", place)
    a.talk("one"), a.sync()
    shutil.copytree(place.folder, tmp_path / "backup")
    a.talk("two"), a.sync()
    for name, earlier in [("b", tmp_path / "backup"), ("c", None)]:
        shutil.rmtree(place.folder)
        if earlier:
            shutil.copytree(earlier, place.folder)
        assert [each["code"] for each in a.sync()["warnings"]] == ["remote-rolled-back"]
        assert a.sync()["warnings"] == []
        fresh = Device(tmp_path / name, place)
        fresh.sync()
        assert a.prompts() == fresh.prompts() == {"one", "two"}


@folder_only
def test_a_rollback_to_the_same_commit_is_reported_once(place, tmp_path):
    a = Device(tmp_path / "a", place)
    a.talk("one"), a.sync(), a.talk("two"), a.sync()
    shutil.copytree(place.folder, tmp_path / "backup")
    a.do("gc"), shutil.rmtree(place.folder), shutil.copytree(tmp_path / "backup", place.folder)
    assert [len(a.sync()["warnings"]) for _ in range(2)] == [1, 0]


def test_an_unmounted_drive_is_not_written_under(tmp_path):
    a = Device(tmp_path / "a")
    a.do("remote", "add", "usb", tmp_path / "drive/cly"), a.talk("one"), a.sync()
    shutil.rmtree(tmp_path / "drive")
    assert a.do("sync", ok=False)["code"] == "store-unreachable"
    assert not (tmp_path / "drive").exists()


@pytest.mark.parametrize("below", ["cly", ""])
def test_a_drive_whose_mount_point_stays_is_not_written_under(tmp_path, monkeypatch, below):
    a, drive = Device(tmp_path / "a"), tmp_path.resolve() / "drive"
    a.do("remote", "add", "usb", drive / below), a.talk("one")
    with monkeypatch.context() as patch:
        patch.setattr("os.path.ismount", lambda path: str(path) == str(drive))
        a.sync()
    shutil.rmtree(drive), drive.mkdir()
    assert a.do("sync", ok=False)["code"] == "store-unreachable"
    assert list(drive.iterdir()) == []
    a.do("remote", "add", "usb", drive / below)
    assert a.sync()["pushed"] == 1


def test_a_remote_whose_disk_fails_stops_no_other(tmp_path):
    a, b = Device(tmp_path / "a"), Device(tmp_path / "b")
    a.do("remote", "add", "broken", tmp_path / "broken")
    for device in (a, b):
        device.do("remote", "add", "good", tmp_path / "good")
    (tmp_path / "broken").symlink_to("broken")
    regretted = a.talk("one")
    answer = a.do("sync", ok=False)
    assert answer["code"] == "io-error" and "broken" in answer["error"]
    assert b.sync()["pulled"] == 1
    assert a.do("erase", regretted.id, "--yes", ok=False)["code"] == "erase-incomplete"
    assert b.sync()["erased"]


@pytest.mark.slow
@pytest.mark.parametrize("url", ["backup", "$HOME/backup", "nas:backup"])
def test_a_folder_that_depends_on_the_current_one_is_refused(home, url):
    home.add_sample("claude"), home.cly("document")
    home.configure(f'[remotes.typed]\nurl = "{url}"\n')
    assert home.json("sync", status=1)["code"] == "config-invalid"
    assert not (home / url).exists()
    home.cly("remote", "remove", "typed")


@folder_only
@pytest.mark.parametrize("at_once", [False, True])
def test_a_cloned_state_folder_is_detected(place, tmp_path, at_once):
    a = Device(tmp_path / "a", place)
    a.talk("shared"), a.sync()
    shutil.copytree(a.path, tmp_path / "b")
    b = Device(tmp_path / "b")
    a.talk("from a"), b.talk("from b")
    if at_once:
        reports = []
        with Requests().overtaken_at(6, lambda: reports.append(a.sync())):  # before b's head
            reports.append(b.sync())
    else:
        reports = [a.sync(), b.sync()]
    reports += [a.sync(), b.sync(), a.sync()]
    assert [w["code"] for report in reports for w in report["warnings"]] == ["device-cloned"]
    assert (a.state / "device").read_text() != (b.state / "device").read_text()
    assert a.prompts() == b.prompts() == {"shared", "from a", "from b"}


@folder_only
def test_a_conflicted_copy_of_a_head_is_merged(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    (head,) = (place.folder / "heads").iterdir()
    head.rename(head.with_name(f"{head.stem}.sync-conflict-20260101.json"))
    b.sync()
    assert b.prompts() == {"one"}


@pytest.mark.slow
def test_remotes_are_added_listed_and_removed_without_disturbing_the_config(home, tmp_path):
    config = home.configure("# mine\n[capture]\nprose_only = true\n")
    assert home.json("sync", status=1)["code"] == "no-remotes"
    home.cly("remote", "add", "usb", "drive/cly")
    assert json.loads(home.cly("remote", "--json").out)["remotes"][0]["url"] == str(
        home / "drive/cly"
    )
    device = Device(home.path)
    refused = {
        ("usb", tmp_path): "remote-exists",
        ("a/b", tmp_path): "usage",
        ("nas", "nas:backup"): "usage",
        ("bucket", "s3:/bucket/cly"): "usage",
        ("inside", home.library / "x"): "usage",
        ("nas", "sftp://me:hunter2@127.0.0.1:9/x"): "url-has-credentials",
        ("home", home.path.parent): "remote-foreign",
    }
    for arguments, code in refused.items():
        answer = device.do("remote", "add", *arguments, ok=False)
        assert answer["code"] == code and "hunter2" not in str(answer)
    assert device.do("sync", "nas", ok=False)["code"] == "remote-not-found"
    assert device.do("sync", "--push", "--pull", ok=False)["code"] == "usage"
    device.do("remote", "remove", "usb")
    assert config.read_text().strip() == "# mine\n[capture]\nprose_only = true"


@pytest.mark.skipif(sys.platform == "win32", reason="It counts descriptors.")
def test_commands_leave_no_index_open_for_the_garbage_collector(tmp_path):
    """The service and the viewer live long, and macOS gives a process 256 descriptors."""
    a, b = Device(tmp_path / "a"), Device(tmp_path / "b")
    for device in (a, b):
        device.do("remote", "add", "origin", tmp_path / "remote")
    first = a.talk("one")
    gc.collect(), gc.disable()
    try:
        before = psutil.Process().num_fds()
        a.sync(), b.talk("two"), b.sync(), a.sync(), a.do("erase", first.id, "--yes"), b.sync()
        assert psutil.Process().num_fds() <= before
    finally:
        gc.enable()
