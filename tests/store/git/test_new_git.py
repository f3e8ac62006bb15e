"""A library that a recent git has put into its newer formats."""

import shlex

import pytest

from cly.store.projects.worktrees import current_branch
from tests.rig.devices import Device
from tests.rig.programs import TOOLS, unavailable

NEW_GIT = TOOLS / "new-git/bin"


@pytest.fixture
def device(tmp_path, monkeypatch):
    if not (NEW_GIT / "git").exists():
        unavailable("a recent git is not in .tools; .ci/run shows how to get it")
    device = Device(tmp_path / "device")
    device.env["PATH"] = f"{NEW_GIT}:{device.env['PATH']}"
    monkeypatch.setenv("PATH", device.env["PATH"])
    return device


def test_a_reftable_is_named_with_a_way_back_that_works(device):
    device.talk("one")
    device.git("refs", "migrate", "--ref-format=reftable")
    for command in ("list", "document", "gc", "verify", "verify --repair"):
        refusal = device.do(*command.split(), ok=False)
        assert refusal["code"] == "library-reftable", command
    device.git(*shlex.split(refusal["hint"].split("`")[1])[1:])
    device.talk("two")
    assert device.prompts() == {"one", "two"}
    device.do("verify")
    device.fsck()


def test_a_project_in_a_reftable_has_its_branch(device):
    device.run("git", "init", "--ref-format=reftable", "--initial-branch=fix/pool", "api")
    assert current_branch(device / "api") == "fix/pool"


@pytest.mark.parametrize("option", ["--incremental", "--bitmap"])
@pytest.mark.parametrize("command", ["gc", "erase"])
def test_no_multi_pack_index_outlives_its_packs(device, option, command):
    for prompt in ("one", "two"):
        transcript = device.talk(prompt)
        device.git("multi-pack-index", "write", option)
    device.do(*["gc"] if command == "gc" else ["erase", transcript.id, "--yes"])
    assert not list(device.library.glob(".git/objects/pack/multi-pack-index*"))
    device.fsck()
