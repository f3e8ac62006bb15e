"""What a git repository does as a store, beyond the contract of every store."""

import random

import pytest

from cly.store.remotes.storage import Storage
from tests.rig.git_hosts import BareRepository
from tests.store.remotes.test_storage import code_of


@pytest.fixture
def host(tmp_path):
    return BareRepository(tmp_path / "host.git")


def machine(host, folder, monkeypatch):
    monkeypatch.setenv("CLY_STATE_HOME", str(folder))
    return Storage.open(host.url)


def test_a_large_file_goes_in_parts_and_steps_and_appears_whole(host, tmp_path, monkeypatch):
    monkeypatch.setattr("cly.store.remotes.git.files._PART_BYTES", 10_000)
    monkeypatch.setattr("cly.store.remotes.git.host.STEP_BYTES", 25_000)
    host.git("config", "receive.maxInputSize", "25000")
    large = random.Random(1).randbytes(75_000)
    with Storage.open(host.url) as storage:
        storage.write("a/large", large)
    assert max(map(len, host.files().values())) == 10_000
    with machine(host, tmp_path / "other", monkeypatch) as storage:
        assert storage.list(drafts=True) == [("a/large", len(large))]
        assert storage.read("a/large") == large
        storage.write("a/large", b"small")
    assert host.files() == {"a/large": b"small"}


def test_a_deletion_drops_history_without_sending_the_rest_again(host, tmp_path, monkeypatch):
    one, two = (machine(host, tmp_path / name, monkeypatch) for name in "12")
    with one.together():
        one.write("kept", random.Random(1).randbytes(50_000)), one.write("gone", b"regretted")
    assert host.git("rev-list", "--count", "--all") == b"1\n"
    assert two.read("gone") == b"regretted"
    host.git("config", "receive.maxInputSize", "2000")
    one.delete("gone")
    two.write("late", b"of a device that had not looked again")
    assert sorted(host.files()) == ["kept", "late"]
    for mirror in tmp_path.glob("[12]/git-mirrors/*/"):
        assert b"regretted" not in BareRepository(mirror).git(
            "cat-file", "--batch-all-objects", "--batch"
        )
    assert b"gone" not in host.git("rev-list", "--objects", "--all")
    one.refresh()
    assert one.size("late")


def test_nothing_is_written_beside_code(host):
    host.commit("main", {"setup.py": ""})
    with Storage.open(host.url) as storage:
        assert code_of(storage.write, "a", b"") == "remote-foreign"
    assert list(host.refs()) == ["refs/heads/main"]


def test_a_damaged_mirror_is_fetched_again(host, home):
    Storage.open(host.url).write("a", b"text")
    for loose in home.state.glob("git-mirrors/*/objects/??/*"):
        loose.unlink()
    assert code_of(Storage.open(host.url).read, "a") == "git-failed"
    assert Storage.open(host.url).read("a") == b"text"
