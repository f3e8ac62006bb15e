"""What an earlier cly stored still opens whole. When this fails, mend cly, never the fixture."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

from cly.restore.runs.fold import read_runs
from cly.store.git.objects import EMPTY_TREE
from cly.store.git.reach import history
from cly.store.library import Library
from cly.store.tree.commit_messages import rewritten_message
from tests.compatibility.record import KEY_PREFIX
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

FIXTURES = {"format-1.tar.gz": "ddceae7ab10a75e6", "format-2.tar.gz": "cc7cfd550a2b86a7"}


@pytest.fixture(params=FIXTURES)
def old(request, home):
    """The machine as it was frozen, in another home and without its agents' stores."""
    path = Path(__file__).with_name(request.param)
    assert hashlib.sha256(path.read_bytes()).hexdigest()[:16] == FIXTURES[request.param]
    device = Device(home.path)
    with tarfile.open(path) as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(device.path)
    device.expected = json.loads((device / "expected.json").read_bytes())
    device.write("old.key", KEY_PREFIX + device.expected["key"])
    return device


@pytest.fixture
def new(tmp_path):
    return Device(tmp_path / "new")


def prose_in(device):
    names = [f"{each['agent']}:{each['session_id']}" for each in device.listed()]
    shown = {name: device.do("show", name, "--no-refresh")["session"] for name in names}
    return {name: [[m["role"], m["content"]] for m in shown[name]["messages"]] for name in names}


def resumable(old):
    return {name: prose for name, prose in old.expected["sessions"].items() if name != "other:one"}


def assert_whole(device, expected):
    assert prose_in(device) == expected["sessions"]
    listed = {session["name"]: session for session in device.listed()}
    for name, facts in expected.get("facts", {}).items():  # Format 1 has no labels or projects.
        assert {key: listed[name][key] for key in facts} == facts
    assert len(device.do("search", "pool", "--no-refresh")["hits"]) >= 2
    assert expected["snapshot"] in [
        s["snapshot_id"] for s in device.do("snapshot", "list")["snapshots"]
    ]
    pending = device.do("document", "status")["pending"]
    assert (pending["reviews"], pending["publications"]) == (0, 0)
    device.do("verify")
    device.fsck()
    device.git("merge-base", "--is-ancestor", expected["head"], "main")


def test_library_opens_and_grows(old):
    assert_whole(old, old.expected)
    name = next(iter(resumable(old)))
    earlier = old.do("log", name)["commits"][-1]["commit"]
    assert len(old.do("show", name, "--at", earlier)["session"]["messages"]) == 2
    ClaudeTranscript(old, old.expected["erased"]).turn("Forget this.", "Forgotten.")
    added = old.talk("Something new")
    assert set(prose_in(old)) == {*old.expected["sessions"], f"claude:{added.id}"}
    old.do("verify")


def test_an_erasure_derives_the_stored_commits_again(old):
    """A change in the wording of commit messages would part this version from earlier ones."""
    with Library(old.library) as library:
        commits = history(library.objects, [library.head()])
        for commit in commits.values():
            before = commits[commit.parents[0]].tree if commit.parents else EMPTY_TREE
            assert rewritten_message(library.objects, commit, before) == commit.message


def test_library_restores_into_the_agents(old, new):
    for name in resumable(old):
        old.do("restore", name, "--into", old.path)
    for store in (".claude", ".codex"):
        (old / store).rename(new / store)
    new.do("document")
    assert prose_in(new) == resumable(old)


def test_bundle_restores(old, new):
    store = ("--store", old / "bundles")
    assert old.expected["ref"] in json.dumps(new.do("list", "--remote", "--all", *store))
    new.do("restore", old.expected["ref"], *store, "--into", new.path)
    new.do("document")
    assert prose_in(new) == resumable(old)


@pytest.mark.parametrize("remote", ["plain", "encrypted"])
def test_remote_recovers_everything_and_syncs_on(old, new, remote):
    key = ("--key", old / "old.key") if remote == "encrypted" else ()
    for device in (old, new):
        device.do("remote", "add", "origin", old / remote, *key)
    new.sync()
    assert_whole(new, old.expected)
    new.talk("Something new")
    new.sync()
    old.sync(), new.sync()  # Each has read the sessions again, perhaps in a commit of its own.
    assert "Something new" in old.prompts()
    assert old.head() == new.head()
    old.do("verify", "--remote", "origin")


def test_run_registry_is_read(old):
    runs = old.do("ps", "--all")["sessions"]
    assert {run["session_id"]: run["status"] for run in runs} == old.expected["runs"]
    assert list(read_runs()[0].flags) == ["--model", "opus"]


def test_snapshot_can_be_restored(old):
    old.write("bin/claude", "#!/bin/sh\n").chmod(0o755)
    (old / "code/api").mkdir(parents=True)
    old.do("restore", next(iter(resumable(old))), "--into", old / "code/api")
    env = {"PATH": f"{old / 'bin'}:{old.env['PATH']}", "CLY_LAUNCHER": "true {cmd}"}
    plan = old.cly("snapshot", "restore", old.expected["snapshot"], "--dry-run", env=env)
    assert "--model opus" in plan.out
