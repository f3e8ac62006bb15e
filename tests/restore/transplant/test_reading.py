"""A bundle can be read without restoring it."""

import shlex

import pytest

from cly.store.remotes.encryption import Keys, new_key
from tests.rig.devices import Device
from tests.rig.git_hosts import BareRepository


def said(session):
    return [message["content"] for message in session["messages"]]


@pytest.mark.slow
def test_the_command_that_save_prints_reads_the_bundle_and_leaves_nothing(tmp_path, other_home):
    sender = Device(tmp_path / "sender")
    one, two = sender.talk("one \x1b[2J"), sender.talk("two")
    sender.do("remote", "add", "team", tmp_path / "the team's", "--bundles-only")
    printed = sender.cly("save", one.id, two.id, "--store", "team").out
    line = printed.partition("To read it:")[2].splitlines()[0]
    shown = other_home.run("sh", "-c", line)
    assert "About one" in shown.out and "About two" in shown.out, shown.err
    assert "\x1b[2J" not in shown.out
    document = other_home.json(*shlex.split(line)[1:])
    sessions = [document["session"], *(each["session"] for each in document["others"])]
    expected = [sender.do("show", each.id)["session"] for each in (one, two)]
    assert sorted(map(said, sessions)) == sorted(map(said, expected))
    assert not [path for path in other_home.path.rglob("*") if path.is_file()]


def test_an_encrypted_bundle_in_a_git_repository_needs_its_key(tmp_path):
    sender, receiver = Device(tmp_path / "sender"), Device(tmp_path / "receiver")
    key, host = receiver.write("key", new_key()), BareRepository(tmp_path / "team.git")
    recipient = Keys(key_file=key).recipients[0]
    saved = sender.do("save", sender.talk("one").id, "--store", host.url, "--encrypt", recipient)
    words = shlex.split(saved["commands"]["show"].replace("KEY_FILE", str(key)))[1:]
    assert said(receiver.do(*words)["session"]) == ["one", "About one"]
    assert "About one" in "".join(receiver.do(*words, "--native")["native"][0]["pages"])
    assert receiver.do(*words[:-2], ok=False)["code"] == "wrong-key"
    assert (
        receiver.do("show", "abcdef", "--store", host.url, ok=False)["code"] == "bundle-not-found"
    )
    sender.do("delete", saved["ref"], "--store", host.url)
    assert host.files() == {} and host.git("rev-list", "--count", "--all") == b"1\n"
