"""A file that another program holds. `tests/windows` holds real ones under Wine."""

import errno
import os
import sys
import time

import pytest

from cly.store.system.files import write_atomic
from cly.store.system.held_files import FileHeld
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript


@pytest.fixture
def refuse(monkeypatch):
    """Make the next renames onto files of one name fail, and return the pauses between them."""
    replace, pauses = os.replace, []
    monkeypatch.setattr(time, "sleep", pauses.append)

    def refuse(name, number, times):
        def refusing(source, target):
            if os.path.basename(target) == name and len(pauses) < times:
                raise OSError(number, os.strerror(number), str(source), None, str(target))
            replace(source, target)

        monkeypatch.setattr(os, "replace", refusing)
        return pauses

    return refuse


@pytest.mark.parametrize(("platform", "number"), [("win32", errno.EACCES), ("linux", errno.EBUSY)])
def test_a_brief_hold_is_waited_out(home, refuse, monkeypatch, platform, number):
    monkeypatch.setattr(sys, "platform", platform)
    pauses = refuse("file", number, times=3)
    write_atomic(home / "file", b"new")
    assert ((home / "file").read_bytes(), len(pauses)) == (b"new", 3)


def test_a_forbidden_file_is_not_waited_for(home, refuse, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    pauses = refuse("file", errno.EACCES, times=99)
    with pytest.raises(PermissionError) as raised:
        write_atomic(home / "file", b"new")
    assert not pauses and not isinstance(raised.value, FileHeld)


def test_a_branch_that_stays_held_is_named_and_the_next_capture_has_everything(tmp_path, refuse):
    device = Device(tmp_path / "device")
    device.talk("one")
    ClaudeTranscript(device).turn("two", "yes")
    pauses = refuse("main", errno.EBUSY, times=99)
    refusal = device.do("document", ok=False)
    assert f"{device.library}/.git/refs/heads/main: another program holds" in refusal["error"]
    assert refusal["hint"].startswith("Close that program")
    assert 1 < sum(pauses) < 3
    refuse("main", errno.EBUSY, times=0)
    device.do("document")
    assert device.prompts() == {"one", "two"}
    device.fsck()
