"""What macOS does differently, up to its system calls, which are stood in for."""

import errno
import fcntl
import importlib.util
import os
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest

from cly.store.system import files, process_identity
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

F_FULLFSYNC = 51
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2".ljust(4096, b"\0")


@pytest.fixture
def full_sync(monkeypatch):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", call := mock.Mock())
    return call


def test_packs_reach_the_drive_before_the_branch_moves_or_others_go(tmp_path, full_sync):
    device = Device(tmp_path / "device")
    device.talk("one")
    synced, steps = set(), []
    full_sync.side_effect = lambda descriptor, _: synced.add(os.fstat(descriptor).st_ino)
    folder, replace, unlink = device.library / ".git/objects/pack", os.replace, os.unlink
    synced |= {path.stat().st_ino for path in folder.iterdir()}

    def check(step):
        steps.append(step)
        assert {path.stat().st_ino for path in [folder, *folder.iterdir()]} <= synced

    def replacing(source, target):
        if os.path.basename(target) == "main":
            assert os.stat(source).st_ino in synced
            check("move")
        if os.path.dirname(target) == str(folder):
            synced.discard(folder.stat().st_ino)
        replace(source, target)

    def unlinking(path, **options):
        if os.path.dirname(path) == str(folder):
            check("delete")
        unlink(path, **options)

    with mock.patch.multiple(os, replace=replacing, unlink=unlinking):
        device.talk("two")
        device.do("gc")
    assert set(steps) == {"move", "delete"}
    assert {call.args[1] for call in full_sync.call_args_list} == {F_FULLFSYNC}


def test_only_a_drive_without_full_sync_falls_back(home, full_sync):
    full_sync.side_effect = OSError(errno.ENOTSUP, "not supported")
    with mock.patch.object(os, "fsync") as fsync:
        files.write_atomic(home / "file", b"old")
    assert fsync.called
    full_sync.side_effect = OSError(errno.EIO, "failed")
    with pytest.raises(OSError, match="failed"):
        files.write_atomic(home / "file", b"new")
    assert (home / "file").read_bytes() == b"old"


def test_a_step_of_the_clock_leaves_a_process_alive(monkeypatch):
    """Psutil's own code for macOS runs here, above a stand-in for its C extension."""
    kernel = mock.MagicMock()
    kernel.boot_time.return_value = 1000.0
    monkeypatch.setattr(psutil, "_psutil_osx", kernel, raising=False)
    spec = importlib.util.find_spec("psutil._psosx")
    spec.loader.exec_module(macos := importlib.util.module_from_spec(spec))
    kernel.proc_kinfo_oneshot.return_value = [1234.5] * len(macos.kinfo_proc_map)
    monkeypatch.setattr(psutil._psplatform, "Process", macos.Process)
    monkeypatch.setattr(process_identity, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(process_identity, "_PROC", False)
    monkeypatch.setattr(process_identity, "_machine_boot_id", lambda: "boot")
    monkeypatch.setattr(process_identity, "boot_id", lambda: "boot")
    process = process_identity.this_process()
    kernel.boot_time.return_value = 1030.0
    assert psutil.Process().create_time() != 1234.5
    assert process.start == 1_234_500 and process.is_alive()


@pytest.mark.slow
def test_attribute_files_beside_every_file_change_nothing(tmp_path):
    """A disk that is not Apple's own, such as exFAT or a network share, gets one for each file."""
    device, other = Device(tmp_path / "disk/device"), Device(tmp_path / "disk/other")

    def do(*arguments, on=device):
        for path in list((tmp_path / "disk").rglob("[!.]*")):
            path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
        document = on.do(*arguments)
        assert "._" not in str(document)
        return document

    samples = [each for name in ("claude", "codex", "gemini") for each in device.add_sample(name)]
    doomed = ClaudeTranscript(device).turn("walrus", "yes")
    assert len(do("document")["sessions"]) == len(samples) + 1
    for each in (device, other):
        do("remote", "add", "origin", tmp_path / "disk/remote", on=each)
        do("sync", on=each)
    device.talk("heron")
    for command in ("verify", "verify --repair", "gc", f"erase {doomed.id} --yes", "sync"):
        do(*command.split())
    do("verify", "--remote", "origin")
    do("sync", on=other)
    assert do("search", "heron", on=other)["hits"]
    assert not do("verify")["problems"]
    assert len(device.listed()) == len(other.listed()) == len(samples) + 1
