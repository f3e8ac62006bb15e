"""A git repository as a remote, plain and encrypted: on a path, over SSH and on Gitea."""

import random
import re
import shutil
import socket
import subprocess

import pytest

from tests.rig.devices import Device, Requests, remote_text
from tests.rig.git_hosts import BareRepository
from tests.rig.home import CLY
from tests.rig.programs import ROOT
from tests.rig.stores import GIT_KINDS
from tests.rig.waiting import wait_until
from tests.store.by_hand import HOSTILE, commit_by_hand
from tests.store.sync.test_convergence import World, play

MAIN = "refs/heads/main"
bare = pytest.mark.parametrize("place", ["git"], indirect=True)
slow = pytest.mark.slow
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
    fresh.sync()
    assert fresh.prompts() == b.prompts() == {"two"}
    assert fresh.head() == b.head() and "doomed" not in a.everything_stored()
    assert fresh.do("verify", "--remote", "origin")["remote"]["sessions"] == 1
    place.git("fsck", "--strict")
    assert list(place.refs()) == ["refs/heads/cly-files" if encrypted else MAIN]


@pytest.mark.slow
@bare
def test_a_clone_shows_the_conversations_and_a_repacked_host_is_read(place, tmp_path):
    a, b = devices(place, tmp_path)
    transcript = a.talk("one " * 300)
    for number in range(3):
        a.sync(), transcript.turn(f"turn {number}", "ok")
    assert a.sync("--dry-run")["pushed"] == 0
    a.do("document")
    assert a.sync("--dry-run")["pushed"] == 1 and place.refs()[MAIN] != a.head()
    a.sync(), place.git("gc", "--aggressive")
    assert b.run("git", "clone", place.url, "clone").status == 0
    assert any("turn 2" in page.read_text() for page in (b / "clone").rglob("*.md"))
    b.sync(), b.do("verify")
    assert b.head() == a.head()
    for pack in (b.library / ".git/objects/pack").iterdir():
        pack.unlink()
    b.do("verify", "--repair")
    assert b.prompts() == a.prompts()


@bare
@pytest.mark.parametrize("number", [0, 1, 2])
def test_an_erasure_never_overwrites_a_push_that_it_has_not_merged(place, tmp_path, number):
    a, b = devices(place, tmp_path)
    doomed = a.talk("doomed")
    a.sync(), b.sync(), b.talk("raced")
    with Requests().overtaken_at(number, b.sync) as requests:
        a.do("erase", doomed.id, "--yes")
    assert requests.fired and a.prompts() == {"raced"}
    assert "raced" in remote_text(place) and "doomed" not in remote_text(place)


@bare
def test_a_long_history_goes_in_steps_and_goes_on_after_a_cut(place, tmp_path, monkeypatch):
    (a,), rng = devices(place, tmp_path, names="a"), random.Random(1)
    for _ in range(5):
        a.talk(" ".join(str(rng.randrange(10**6)) for _ in range(2000)))
    place.git("config", "receive.maxInputSize", "70000")
    assert a.do("sync", ok=False)["code"] == "push-too-large"
    monkeypatch.setattr("cly.store.remotes.git.host.STEP_BYTES", 65_000)
    monkeypatch.setattr("cly.store.sync.git_exchange._LARGE_BYTES", 65_000)
    with Requests().cut_at(3):
        assert a.do("sync", ok=False)["code"] == "store-unreachable"
    assert [ref.rpartition("/")[0] for ref in place.refs()] == ["refs/cly/uploads"]
    report = a.sync()
    assert place.refs() == {MAIN: a.head()} and warnings_in(report) == ["remote-large"]
    assert report["sent_bytes"] < int(a.git("rev-list", "--objects", "--disk-usage", "main"))


@bare
@plain_and_encrypted
@pytest.mark.parametrize("branch", ["main", "master"])
def test_a_repository_with_code_is_left_alone(place, tmp_path, encrypted, branch):
    (a,) = devices(place, tmp_path, encrypted, "a")
    a.talk("one"), place.commit(branch, {"README.md": "Hello"})
    refs = place.refs()
    assert a.do("sync", ok=False)["code"] == "remote-foreign"
    adding = ["remote", "add", "again", place.url, *["--encrypt"] * encrypted]
    assert a.do(*adding, ok=False)["code"] == "remote-foreign"
    assert place.refs() == refs and a.prompts() == {"one"}


@bare
@plain_and_encrypted
def test_plain_and_encrypted_never_mix_and_bundles_lie_beside_both(place, tmp_path, encrypted):
    a = Device(tmp_path / "a", place, *["--encrypt"] * encrypted)
    late = Device(tmp_path / "late", place, *["--encrypt"] * (not encrypted))
    ref = a.do("save", a.talk("one").id, "--store", "origin")["ref"]
    a.sync(), late.talk("two")
    refs, options = place.refs(), ["--encrypt"] * (not encrypted)
    refusal = late.do("remote", "add", "again", place.url, *options, ok=False)
    assert refusal["code"] == ("key-required" if encrypted else "remote-not-encrypted")
    late.sync(ok=False)
    assert place.refs() == refs and a.do("show", ref, "--store", "origin")["session"]


@bare
@plain_and_encrypted
def test_a_rejected_push_and_a_protected_branch_are_told_apart(place, tmp_path, encrypted):
    (a,) = devices(place, tmp_path, encrypted, "a")
    doomed = a.talk("doomed")
    place.hook("echo Not on a Friday >&2; exit 1")
    refusal = a.do("sync", ok=False)
    assert refusal["code"] == "push-rejected" and "Not on a Friday" in refusal["error"]
    place.hook("exit 0"), place.git("config", "receive.denyNonFastForwards", "true"), a.sync()
    refusal = a.do("erase", doomed.id, "--yes", ok=False)
    assert refusal["code"] == "erase-incomplete"
    assert refusal["remotes"][0]["problems"][0]["code"] == "branch-protected"
    place.git("config", "receive.denyNonFastForwards", "false"), a.sync()
    assert "doomed" not in remote_text(place, a if encrypted else None)


@pytest.mark.slow
@bare
@plain_and_encrypted
def test_a_host_that_was_rolled_back_brings_nothing_erased_back(place, tmp_path, encrypted):
    (a,) = devices(place, tmp_path, encrypted, "a")
    doomed = a.talk("doomed")
    a.sync(), shutil.copytree(place.folder, tmp_path / "backup")
    a.talk("two"), a.do("erase", doomed.id, "--yes")
    shutil.rmtree(place.folder)
    assert a.do("sync", ok=False)["code"] == "store-not-found"
    shutil.copytree(tmp_path / "backup", place.folder)
    assert a.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"
    assert a.do("sync", ok=False)["code"] == "remote-rolled-back" and not warnings_in(a.sync())
    a.do("verify", "--remote", "origin")
    shutil.rmtree(place.folder), BareRepository(place.folder)
    assert warnings_in(a.sync()) == ["remote-rolled-back"]
    assert a.prompts() == {"two"} and "doomed" not in remote_text(place, a if encrypted else None)


@bare
def test_a_bad_commit_is_refused_until_a_repair_saves_the_rest(place, tmp_path):
    hostile, victim = devices(place, tmp_path)
    hostile.talk("one"), victim.talk("two")
    commit_by_hand(hostile, HOSTILE["review"])
    hostile.git("push", place.url, "main")
    assert victim.do("sync", ok=False)["code"] == "remote-damaged"
    assert victim.do("sync", "--push", ok=False)["code"] == "pull-needed"
    assert place.refs()[MAIN] == hostile.head()
    victim.do("verify", "--remote", "origin", "--repair")
    assert victim.prompts() == {"one", "two"} and place.refs()[MAIN] == victim.head()


@bare
def test_a_corrupt_host_is_noticed_by_a_recovery_and_by_verify(place, tmp_path):
    a, b = devices(place, tmp_path)
    a.talk("one"), a.sync()
    one, other, *_ = (line.split()[2] for line in a.git("ls-tree", "-r", "main").splitlines())
    objects = place.folder / "objects"
    (objects / other[:2] / other[2:]).unlink()
    shutil.copy(objects / one[:2] / one[2:], objects / other[:2] / other[2:])
    assert b.do("sync", ok=False)["code"] == "remote-damaged" and b.listed() == []
    assert a.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"


@bare
def test_an_erasure_reaches_the_steps_of_another_devices_cut_push(place, tmp_path):
    a, b = devices(place, tmp_path)
    doomed = a.talk("doomed")
    a.sync(), b.sync(), b.talk("never arrived")
    b.git("push", place.url, f"main:refs/cly/uploads/{b.head()}")
    a.do("gc")
    assert len(place.refs()) == 2
    with Requests().cut_at(0):
        a.do("erase", doomed.id, "--yes", ok=False)
    a.sync()
    assert "doomed" not in remote_text(place)


@bare
def test_without_git_the_error_says_so(place, home):
    refusal = home.json("remote", "add", "a", place.url, env={"PATH": "/absent"}, status=1)
    assert refusal["code"] == "git-missing"


@slow
@bare
def test_the_manual_recovers_from_a_clone_with_git_and_age(place, tmp_path, monkeypatch):
    monkeypatch.setattr("cly.store.remotes.git.files._PART_BYTES", 1500)
    (a,), rescue = devices(place, tmp_path, True, "a"), Device(tmp_path / "rescue")
    a.talk("worth keeping"), a.sync()
    assert all(".age" in key for key in place.files().keys() - {"cly-remote.json"})
    script = ""
    for name in ("git-remotes", "sync"):
        page = (ROOT / f"docs/{name}.md").read_text().partition("## Recovery without cly")[2]
        script += re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    rescue.provide("age", "git")
    env = {"URL": place.url, "KEY": str(a / ".config/cly/keys/origin.key")}
    result = rescue.run("sh", "-ec", script, env=env)
    assert result.status == 0, result.err
    assert any("worth keeping" in page.read_text() for page in rescue.path.rglob("*.md"))


@slow
@pytest.mark.parametrize("place", ["git-ssh"], indirect=True)
def test_over_ssh(place, git_ssh_server, tmp_path, tmux, home, monkeypatch):
    monkeypatch.setattr("cly.store.remotes.retries._PAUSES", [0.001])
    (a,) = devices(place, tmp_path, names="a")
    a.talk("one")
    assert warnings_in(a.sync()) == ["default-branch"]
    before = git_ssh_server.connections()
    a.sync()
    assert git_ssh_server.connections() == before + 1
    a.talk("two"), place.hook("kill -9 $PPID")
    assert a.do("sync", ok=False)["code"] == "store-unreachable"
    place.hook("exit 0"), place.git("fsck", "--strict"), a.sync()

    known, asker = (
        place.folder.with_suffix(".known_hosts"),
        a.write("ask", "#!/bin/sh\n: > ~/asked"),
    )
    known.write_text(""), asker.chmod(0o700)
    asking = {"SSH_ASKPASS": str(asker), "SSH_ASKPASS_REQUIRE": "force", "DISPLAY": ":0"}
    assert a.json("sync", env=asking, status=1)["code"] == "host-key-unknown"
    assert not (a / "asked").exists()
    pane = tmux.start(CLY, "remote", "add", "origin", place.url, "--yes", env=place.env)
    pane.wait_for("continue connecting")
    assert pane.type("yes").press("Enter").wait_exit() == 0
    assert home.json("sync", env=place.env)["remotes"][0]["pulled"] == 2


@slow
@pytest.mark.parametrize("place", ["gitea"], indirect=True)
def test_on_gitea(place, gitea_server, tmp_path):
    (a,), gitea, name = devices(place, tmp_path, names="a"), gitea_server, place.folder.stem
    transcript = a.talk("Why does the pool time out?")
    for token in ("wrong-token", ""):
        refusal = a.cly("--json", "sync", env=gitea.credentials(token), status=1)
        assert "store-denied" in refusal.out and "wrong-token" not in refusal.out + refusal.err
    a.sync()
    assert gitea.token not in a.everything_stored() + (a / ".config/cly/config.toml").read_text()

    gitea.request(f"api/v1/repos/me/{name}", {"private": False}, "PATCH")
    files = a.git("ls-tree", "-r", "--name-only", "main").split()
    page = next(path for path in files if "/prose/" in path and path.endswith(".md"))
    wait_until(lambda: '"empty":false' in gitea.request(f"api/v1/repos/me/{name}"), "Gitea")
    html = gitea.request(f"me/{name}/src/branch/main/{page}")
    assert re.search(r"<p[^>]*>About Why does the pool time out\?</p>", html)
    a.talk("two"), a.write(".netrc", f"machine 127.0.0.1 login me password {gitea.token}")
    refs = place.refs()
    assert a.do("sync", ok=False)["code"] == "remote-public"
    assert a.do("save", transcript.id, "--store", "origin", ok=False)["code"] == "remote-public"
    assert place.refs() == refs
    a.do("remote", "add", "origin", place.url, "--allow-public"), a.sync()

    gitea.request(f"api/v1/repos/me/{name}/branch_protections", {"rule_name": "main"})
    a.talk("three")
    assert a.do("sync", ok=False)["code"] == "branch-protected"


@slow
def test_a_silent_host_is_given_up(home, monkeypatch):
    monkeypatch.setattr("cly.store.remotes.git.host._ANSWER_SECONDS", 3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = "http://{}:{}/history.git".format(*silent.getsockname())
        added = Device(home.path).do("remote", "add", "origin", url)
    assert added["warning"]["code"] == "store-unreachable"


@slow
@bare
@pytest.mark.parametrize("seed", [2, 3], ids=["plain", "sealed"])
def test_three_devices_converge(place, tmp_path, seed, monkeypatch):
    if not seed % 2:
        monkeypatch.setattr("cly.store.remotes.git.host.STEP_BYTES", 8000)
    play(place, tmp_path, seed, 30)


@slow
@bare
@pytest.mark.parametrize("seed", [0, 1], ids=["plain", "sealed"])
def test_devices_that_push_at_once_merge_and_try_again(place, tmp_path, seed):
    world = World(place, tmp_path, seed)
    place.hook("sleep 0.5")  # So that the pushes overlap.
    for device in world.devices:
        world.talk(device)
    options = {"stdout": subprocess.PIPE, "text": True}
    running = [subprocess.Popen([CLY, "sync"], env=each.env, **options) for each in world.devices]
    assert [process.wait() for process in running] == [0, 0, 0]
    place.hook("exit 0"), world.settle()
