"""Adding a remote: what it is taken for, and that nothing is sent to it by surprise."""

import os

import pytest

from tests.rig.devices import Device
from tests.rig.git_hosts import BareRepository
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript


@pytest.mark.slow
def test_adding_says_what_the_remote_will_receive(home, tmp_path):
    for project in ("api", "api", "diary"):
        ClaudeTranscript(home, directory=home / project).turn("Hello", "Hi.")
    home.cly("document")
    said = home.cly("remote", "add", "plain", tmp_path / "plain").out
    assert "whole library, not encrypted: 3 sessions of 2 projects (~/api, ~/diary)" in said
    added = home.json("remote", "add", "sealed", tmp_path / "sealed", "--encrypt")
    assert added["encrypted"] and added["receives"]["sessions"] == 3


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "status"), [("n", 3), ("y", 0)])
def test_on_a_terminal_it_counts_what_is_not_captured_yet_and_asks(home, tmux, answer, status):
    ClaudeTranscript(home).turn("Hello", "Hi.")
    pane = tmux.start(CLY, "remote", "add", "team", home / "team", "--encrypt")
    pane.wait_for("Type yes")
    assert "whole library, encrypted: 1 session" in pane.screen()
    assert not (home / ".config/cly").exists()
    assert pane.type(answer).press("Enter").wait_exit() == status
    assert (home / ".config/cly/keys").exists() == bool(home.json("remote", "list")["remotes"])
    assert (home / ".config/cly/keys").exists() == (answer == "y")


def test_a_remote_for_bundles_gets_nothing_else(tmp_path):
    a, team = Device(tmp_path / "a"), tmp_path / "team"
    shared, erased = a.talk("shared"), a.talk("private")
    (team / "minutes").mkdir(parents=True)
    a.do("remote", "add", "team", team, "--bundles-only")
    assert a.do("remote", "add", "team", team)["bundles_only"]
    assert a.do("sync", ok=False)["code"] == "no-remotes"
    for words in (["sync"], ["gc", "--remote"], ["verify", "--repair", "--remote"]):
        assert a.do(*words, "team", ok=False)["code"] == "remote-bundles-only"
    a.do("remote", "add", "own", tmp_path / "own")
    a.do("save", shared.id, "--store", "team")
    for words in (["sync"], ["gc"], ["erase", erased.id, "--yes"]):
        assert [each["remote"] for each in a.do(*words)["remotes"]] == ["own"]
    assert sorted(os.listdir(team)) == ["bundles", "index", "minutes"]
    a.do("remote", "remove", "team")


@pytest.mark.slow
def test_a_path_that_is_not_utf_8_is_refused_by_name(home):
    odd = home / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    for words, cwd in [
        ([odd], None),
        (["store", "--encrypt"], odd),
        ([home / "store", "--key", odd / "key"], None),
        ([f"file://{home.path}/caf%E9"], None),
    ]:
        refusal = home.json("remote", "add", "odd", *words, cwd=cwd, status=2)
        assert r"caf\xe9" in refusal["error"] and "UTF-8" in refusal["error"]
    assert not (home / ".config/cly").exists()


def test_a_configured_remote_keeps_its_meaning(tmp_path):
    a, folder = Device(tmp_path / "a"), tmp_path / "history.git"
    a.do("remote", "add", "old", folder)
    a.talk("one"), a.sync()
    for name in ("HEAD", "objects", "refs"):
        (folder / name).touch()
    assert a.do("remote", "add", "old", folder)["url"] == str(folder)
    host = BareRepository(tmp_path / "100%25 bare")
    assert a.do("remote", "add", "new", host.url)["url"].startswith("git+file://")
    a.do("sync")
    assert (folder / "heads").is_dir() and host.refs() == {"refs/heads/main": a.head()}
