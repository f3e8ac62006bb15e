"""A git repository as a remote, plain and encrypted: on a path, over SSH and on Gitea."""

import pytest

from tests.rig.devices import Device, remote_text
from tests.rig.stores import GIT_KINDS

MAIN = "refs/heads/main"
bare = pytest.mark.parametrize("place", ["git"], indirect=True)
plain_and_encrypted = pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "sealed"])


def devices(place, folder, encrypted=False, names="ab"):
    first = Device(folder / names[0], place, *["--encrypt"] * encrypted)
    key = ["--key", first / ".config/cly/keys/origin.key"] * encrypted
    return first, *(Device(folder / name, place, *key) for name in names[1:])


def warnings_in(report):
    return [warning["code"] for warning in report["warnings"]]


@plain_and_encrypted
@pytest.mark.parametrize("place", GIT_KINDS, indirect=True)
def test_sync_erase_and_recovery(place, tmp_path, encrypted):
    a, b, fresh = devices(place, tmp_path, encrypted, "abc")
    doomed = a.talk("a doomed thought")
    assert a.sync()["pushed"] == 1
    b.talk("two")
    assert b.sync()["pulled"] == 1
    assert ("doomed" in remote_text(place)) != encrypted
    erased = a.do("erase", doomed.id, "--yes")["remotes"][0]
    assert "host-keeps-objects" in warnings_in(erased)
    assert "doomed" not in remote_text(place, a if encrypted else None)
    assert not warnings_in(b.sync())
    a.do("gc"), fresh.sync()
    assert fresh.prompts() == b.prompts() == {"two"}
    assert fresh.head() == a.head() and "doomed" not in a.everything_stored()
    assert fresh.do("verify", "--remote", "origin")["remote"]["sessions"] == 1
    place.git("fsck", "--strict")
    assert list(place.refs()) == ["refs/heads/cly-files" if encrypted else MAIN]
