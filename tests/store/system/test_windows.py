"""What Wine does not do as Windows does, up to the system calls, which are stood in for."""

import ctypes
import errno
import os
import struct
from types import SimpleNamespace
from unittest import mock

import pytest

from cly.store.system import long_paths, process_identity, windows_process
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

WINDOWS = SimpleNamespace(platform="win32")


class Desktop:
    """Answers as kernel32 and wtsapi32 do for one logged-on user."""

    def __init__(self):
        self.logon, self.WTSFreeMemory = 133_000_000_000_000_000, mock.Mock()

    def ProcessIdToSessionId(self, pid, session):
        session[0] = 2
        return True

    def WTSQuerySessionInformationW(self, server, session, kind, info, size):
        assert (session.value, kind) == (2, 24)
        # WTSINFOW: the state, seven counts, three names, and five times with the logon fourth.
        fields = struct.pack("@8I32H17H21H5q", *[7] * 78, 1, 2, 3, self.logon, 5)
        self.buffer = ctypes.create_string_buffer(fields)
        info[0], size[0] = ctypes.addressof(self.buffer), len(fields)
        return True


def test_a_new_logon_is_a_new_boot_though_the_kernel_ran_on(monkeypatch):
    desktop = Desktop()
    monkeypatch.setattr(ctypes, "WinDLL", lambda _: desktop, raising=False)
    for module in (process_identity, windows_process):
        monkeypatch.setattr(module, "sys", WINDOWS)
    boot_id = process_identity.boot_id.__wrapped__
    process = process_identity.this_process()
    assert boot_id() == process.boot == str(desktop.logon)
    desktop.logon += 1
    assert boot_id() != process.boot
    assert process.is_alive(), "as seen from another logon, such as over SSH"
    desktop.logon = 0  # A service has none.
    assert boot_id() == process_identity._machine_boot_id()
    assert desktop.WTSFreeMemory.call_count == 4


@pytest.fixture
def short_paths(monkeypatch):
    """Call every path of 260 characters missing, unless it has the prefix that lifts the limit."""
    monkeypatch.setattr(long_paths, "sys", WINDOWS)

    def limited(call):
        def checked(path=".", *arguments, **options):
            if isinstance(path, str) and path.startswith("\\\\?\\"):
                path = path[4:]
            elif not isinstance(path, int) and len(os.fspath(path)) >= 260:
                raise FileNotFoundError(errno.ENOENT, "No such path", os.fspath(path))
            return call(path, *arguments, **options)

        return checked

    names = ("stat", "lstat", "listdir", "scandir", "open", "mkdir")
    return mock.patch.multiple(os, **{name: limited(getattr(os, name)) for name in names})


@pytest.mark.parametrize("length", [240, 270], ids=["file", "folder"])
def test_a_transcript_past_the_path_limit_is_reported(tmp_path, short_paths, length):
    device = Device(tmp_path / "device")
    folder = "x" * (length - len(str(device / ".claude/projects")))
    ClaudeTranscript(device, directory=folder).turn("far", "yes")
    ClaudeTranscript(device).turn("near", "yes")
    with short_paths:
        report = device.do("document", ok=False)
    assert folder in str(report) and "LongPathsEnabled" in str(report)
    assert device.prompts() == {"near"}
    device.do("document")
    assert device.prompts() == {"near", "far"}


def test_a_file_that_cannot_be_written_past_the_limit_has_the_advice(tmp_path, short_paths):
    device = Device(tmp_path / "device")
    device.env["CLY_LIBRARY_HOME"] = str(device / ("x" * (250 - len(str(device.path)))))
    ClaudeTranscript(device).turn("one", "yes")
    with short_paths:
        assert "LongPathsEnabled" in device.do("document", ok=False)["hint"]
