"""An encrypted remote shows nothing, and stock programs can read it."""

import re

import pytest

from cly.store.remotes.encryption import new_key
from tests.rig.devices import Device, remote_text
from tests.rig.programs import ROOT, require
from tests.rig.transcripts import ClaudeTranscript

pytestmark = pytest.mark.parametrize("place", ["folder"], indirect=True)
KEY = ".config/cly/keys/origin.key"


def test_the_remote_shows_nothing_and_needs_its_key(place, home, tmp_path):
    transcript = ClaudeTranscript(home, directory="/code/secretive", branch="hush-hush")
    transcript.turn("confidential", "quite")
    said = home.cly("remote", "add", "origin", place.url, "--encrypt").out
    assert "safe place" in said and "AGE-SECRET" not in said
    assert (home / KEY).stat().st_mode & 0o077 == 0
    a, b, c = Device(home.path), Device(tmp_path / "b"), Device(tmp_path / "c")
    a.do("document"), a.sync()
    for word in ("confidential", "secretive", "hush-hush", transcript.id, "age1"):
        assert word not in remote_text(place) and word in remote_text(place, a)
    c.do("remote", "add", "origin", tmp_path / "elsewhere", "--encrypt")
    files, add = place.files(), ("remote", "add", "origin", place.url)
    assert b.do(*add, ok=False)["code"] == "key-required"
    assert b.do(*add, "--encrypt", ok=False)["code"] == "key-required"
    assert b.do(*add, "--key", c / KEY, ok=False)["code"] == "wrong-key"
    assert b.do(*add, "--key", "absent", ok=False)["code"] == "key-missing"
    assert b.do(*add, "--key", b.write("junk", "junk"), ok=False)["code"] == "key-invalid"
    b.do(*add, "--key", b.write("key", (home / KEY).read_bytes())), b.sync("--pull")
    assert b.prompts() == {"confidential"}
    b.write("key", (c / KEY).read_bytes()), b.talk("more")
    assert b.do("sync", ok=False)["code"] == "wrong-key"
    assert place.files() == files


def test_a_plain_remote_is_not_taken_for_an_encrypted_one(place, tmp_path):
    a, b = Device(tmp_path / "a", place), Device(tmp_path / "b")
    a.talk("one"), a.sync()
    answer = b.do("remote", "add", "origin", place.url, "--encrypt", ok=False)
    assert answer["code"] == "remote-not-encrypted" and not (b / KEY).exists()


def test_no_plain_text_goes_into_an_encrypted_folder_that_is_still_arriving(place, tmp_path):
    a, b = Device(tmp_path / "a", place, "--encrypt"), Device(tmp_path / "b", place)
    a.talk("one"), a.sync(), b.talk("confidential")
    for late in [place.folder / "cly-remote.json", *place.folder.glob("heads/*")]:
        late.unlink()
    assert b.do("sync", ok=False)["code"] == "key-required"
    assert "confidential" not in remote_text(place)


@pytest.mark.parametrize("kind", [["ed25519"], ["rsa", "-b", "2048"]], ids=lambda kind: kind[0])
def test_an_ssh_key_needs_no_public_half_and_ignores_a_wrong_one(place, tmp_path, kind):
    a, b = Device(tmp_path / "a"), Device(tmp_path / "b")
    for name in ("key", "other"):
        a.run(require("ssh-keygen"), "-q", "-t", *kind, "-N", "", "-f", name)
    public = " ".join((a / "key.pub").read_text().split()[:2])
    (a / "other.pub").replace(a / "key.pub")
    add = ("remote", "add", "origin", place.url, "--key")
    assert a.do(*add, a / "key")["recipients"] == [public]
    a.talk("one"), a.sync()
    b.do(*add, b.write("only-the-secret", (a / "key").read_bytes())), b.sync()
    assert b.prompts() == {"one"}


def test_each_recipient_reads_with_its_own_key_even_if_added_later(place, tmp_path):
    a, b, c = (Device(tmp_path / name) for name in "abc")
    b.run(require("age-keygen"), "-o", "key")
    c.run(require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "key")
    add = ("remote", "add", "origin", place.url)
    a.do(*add, "--recipient", b.run(require("age-keygen"), "-y", "key").out.strip())
    a.talk("from a"), a.sync()
    assert len(b.do(*add, "--key", b / "key")["recipients"]) == 2
    b.talk("from b"), b.sync(), a.sync()
    a.do(*add, "--recipient", (c / "key.pub").read_text()), a.do("gc")
    assert [warning["code"] for warning in b.sync()["warnings"]] == ["recipient-missing"]
    b.do(*add, "--recipient", (c / "key.pub").read_text()), b.sync()
    c.do(*add, "--key", c / "key"), c.sync()
    assert c.prompts() == {"from a", "from b"}


def test_a_device_that_lacks_a_recipient_does_not_lock_it_out_by_tidying(place, tmp_path):
    a, heir = Device(tmp_path / "a", place, "--encrypt"), Device(tmp_path / "heir")
    b = Device(tmp_path / "b", place, "--key", a / KEY)
    heir.run(require("age-keygen"), "-o", "key")
    add = ("remote", "add", "origin", place.url)
    a.do(*add, "--recipient", heir.run(require("age-keygen"), "-y", "key").out.strip())
    a.talk("one"), a.sync(), b.do("gc"), a.sync()
    heir.do(*add, "--key", heir / "key"), heir.sync(ok=None)
    assert heir.prompts() == {"one"}


@pytest.mark.parametrize("version", [1, 2])
def test_the_documented_steps_recover_a_library_with_stock_programs(place, tmp_path, version):
    place.folder.mkdir(exist_ok=True)
    (place.folder / "cly-remote.json").write_text(f'{{"format":{version},"encrypted":true}}')
    a = Device(tmp_path / "a")
    a.write(KEY, new_key()), a.do("remote", "add", "origin", place.url, "--key", a / KEY)
    b, rescue = Device(tmp_path / "b", place, "--key", a / KEY), Device(tmp_path / "rescue")
    erased = a.talk("regretted")
    a.talk("from a"), a.sync(), b.talk("from b"), b.sync(), a.do("erase", erased.id, "--yes")
    page = (ROOT / "docs/sync.md").read_text().partition("## Recovery without cly")[2]
    rescue.provide("age", "git", "zstd")
    rescue.env["PATH"] = rescue.env["PATH"].partition(":")[0] + ":/usr/bin:/bin"
    script = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    result = rescue.run("sh", "-ec", script, env={"REMOTE": place.url, "KEY": str(a / KEY)})
    assert result.status == 0, result.err
    text = "".join(path.read_text() for path in rescue.path.rglob("*.md"))
    assert "from a" in text and "from b" in text and "regretted" not in text
    assert rescue.run("git", "-C", "recovered", "fsck", "--strict").status == 0
