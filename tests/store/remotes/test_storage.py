"""One contract, on every kind of store."""

import os
import random
import socket
import sys

import pytest

from cly.store.errors import ClyError
from cly.store.remotes.storage import Storage
from tests.rig.clouds import azure_settings, google_settings, use_environment
from tests.rig.devices import Device, remote_text
from tests.rig.stores import EVERY_KIND


def code_of(call, *arguments):
    with pytest.raises(ClyError) as caught:
        call(*arguments)
    return caught.value.code


@pytest.mark.parametrize("place", EVERY_KIND, indirect=True)
def test_files_are_written_listed_read_and_deleted(place, tmp_path):
    large = random.Random(1).randbytes(300_000)
    (tmp_path / "in").write_bytes(large)
    with Storage.open(place.url) as storage:
        assert storage.list() == []
        storage.write("a/b%2Fc [x]*/empty", b"")
        storage.write("ab/small", b"old")
        storage.write("ab/small", b"newer")
        storage.upload("a/large", tmp_path / "in")
        assert storage.list("a") == [("a/b%2Fc [x]*/empty", 0), ("a/large", len(large))]
        assert storage.children("a") == {"b%2Fc [x]*": "folder", "large": "file"}
        assert (set(storage.children()), storage.children("absent")) == ({"a", "ab"}, {})
        assert storage.read("a/b%2Fc [x]*/empty") == b""
        assert (storage.read("ab/small"), storage.size("ab/small")) == (b"newer", 5)
        assert code_of(storage.read, "ab/small", 4) == "file-too-large"
        storage.download("a/large", tmp_path / "out")
        assert (tmp_path / "out").read_bytes() == large
        storage.delete("a/large")
        storage.delete("a/large")
        assert storage.size("a/large") is None
        assert code_of(storage.read, "a/large") == "file-not-found"
        assert code_of(storage.download, "a/large", tmp_path / "out") == "file-not-found"
        assert code_of(storage.write, "../outside", b"") == "file-not-found"
    assert place.files() == {"a/b%2Fc [x]*/empty": b"", "ab/small": b"newer"}


def test_a_teams_folder_stays_open_to_the_team_whatever_the_umask(tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir(), shared.chmod(0o2770)
    usual = os.umask(0o077)
    try:
        with Storage.open(str(shared)) as storage:
            storage.write("heads/a", b"")
            storage.upload("packs/b", shared / "heads/a")
    finally:
        os.umask(usual)
    modes = {path.name: path.stat().st_mode & 0o7777 for path in shared.rglob("*")}
    assert modes == {"heads": 0o2770, "packs": 0o2770, "a": 0o660, "b": 0o660}


def test_any_fsspec_url_is_a_store(tmp_path):
    with Storage.open(f"memory://{tmp_path.name}/store") as storage:
        assert storage.list() == []
        storage.write("a/b", b"text")
        assert (storage.list(), storage.read("a/b")) == ([("a/b", 4)], b"text")
        storage.delete("a/b")
        assert code_of(storage.read, "a/b") == "file-not-found"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["seaweedfs"], indirect=True)
def test_a_large_file_goes_in_parts_and_a_wrong_secret_is_denied(place, tmp_path, monkeypatch):
    (tmp_path / "in").write_bytes(random.Random(1).randbytes(40 << 20))
    Storage.open(place.url).upload("large", tmp_path / "in")
    assert place.files()["large"] == (tmp_path / "in").read_bytes()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert code_of(Storage.open(place.url).list) == "store-denied"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["sftp"], indirect=True)
@pytest.mark.parametrize("lost", ["known_hosts", "id_ed25519"])
def test_sftp_needs_a_known_host_and_a_key(place, home, lost):
    (home / ".ssh" / lost).unlink()
    with Storage.open(place.url) as storage:
        assert code_of(storage.list) == "store-denied"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["moto", "gcs", "azure"], indirect=True)
def test_a_missing_bucket_is_not_called_empty_and_is_not_made(place, home):
    url = place.url.replace("://", "://absent-")
    for _ in range(2):
        assert code_of(Storage.open(url).list) == "store-not-found"
        assert code_of(Storage.open(url).write, "a", b"a") == "store-not-found"
    assert home.json("list", "--remote", "--store", url, status=1)["code"] == "store-not-found"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["azure"], indirect=True)
def test_a_wrong_azure_key_is_denied(place, monkeypatch):
    name = "AZURE_STORAGE_CONNECTION_STRING"
    monkeypatch.setenv(name, os.environ[name].replace("AccountKey=", "AccountKey=AAAA"))
    assert code_of(Storage.open(place.url).list) == "store-denied"
    assert code_of(Storage.open(place.url).write, "a", b"a") == "store-denied"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["gcs", "azure"], indirect=True)
def test_a_library_goes_through_a_cloud_and_its_library_prints_nothing(place, tmp_path):
    a, b = Device(tmp_path / "a", place), Device(tmp_path / "b", place)
    doomed = a.talk("doomed")
    a.talk("one"), a.sync(), a.do("erase", doomed.id, "--yes")
    assert b.cly("sync").err == ""
    assert b.prompts() == {"one"} and "doomed" not in remote_text(place)


@pytest.mark.slow
def test_missing_bucket_and_missing_credentials_are_told_apart(s3, monkeypatch):
    monkeypatch.setenv("LOCHY_S3_ENDPOINT", s3.endpoint)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    assert code_of(Storage.open("s3://absent").list) == "store-not-found"
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert code_of(Storage.open(s3.url).list) == "store-denied"


@pytest.mark.slow
@pytest.mark.parametrize("listens", [False, True])
@pytest.mark.parametrize("scheme", ["s3", "sftp", "gs", "az"])
def test_a_dead_endpoint_is_given_up(scheme, listens, monkeypatch):
    pauses = []
    monkeypatch.setattr("cly.store.remotes.clouds._ANSWER_SECONDS", 3)
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setattr(
        "cly.store.remotes.retries.random.uniform", lambda *_: pauses.append(1) or 1
    )
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = "{}:{}".format(*silent.getsockname())
        monkeypatch.setenv("CLY_S3_ENDPOINT", f"http://{address}")
        use_environment(monkeypatch, google_settings(address) | azure_settings(address))
        url = f"sftp://me:hunter2@{address}/x" if scheme == "sftp" else f"{scheme}://bucket"
        with Storage.open(url) as storage, pytest.raises(ClyError) as caught:
            storage.list()
    assert caught.value.code == "store-unreachable"
    assert "hunter2" not in caught.value.message
    assert not (listens and pauses), "a timeout at first contact is not waited for twice"


@pytest.mark.parametrize(
    ("url", "module", "code"),
    [
        ("s3://b", "s3fs", "s3-extra-missing"),
        ("sftp://127.0.0.1/x", "sshfs", "sftp-extra-missing"),
        ("gs://b", "gcsfs.core", "gcs-extra-missing"),
        ("az://b", "adlfs", "azure-extra-missing"),
        ("nonsense://b", "nonsense", "usage"),
    ],
)
def test_a_missing_backend_names_its_extra(url, module, code, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert code_of(Storage.open, url) == code
