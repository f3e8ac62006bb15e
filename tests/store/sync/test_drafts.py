"""The temporary files of another device's upload."""

import os
import time
from unittest import mock

import pytest

from tests.rig.devices import Device

pytestmark = pytest.mark.parametrize("place", ["folder"], indirect=True)


def test_gc_lets_a_running_upload_finish(place, tmp_path):
    a, b = Device(tmp_path / "a", place), Device(tmp_path / "b", place)
    b.talk("theirs"), b.sync(), a.talk("ours")
    rename, interrupted = os.replace, []

    def gc_first(draft, target, **options):
        if str(target).startswith(str(place.folder)) and str(target).endswith(".pack.zst"):
            interrupted.append(b.cly("gc"))
        rename(draft, target, **options)

    with mock.patch("os.replace", gc_first):
        a.sync()
    b.sync()

    assert interrupted
    assert b.prompts() == {"ours", "theirs"}


def test_a_dead_upload_goes_after_a_day_or_with_an_erasure(place, tmp_path):
    device = Device(tmp_path / "a", place)
    session = device.talk("private")
    device.sync()
    draft = place.folder / "packs/.cly-0123456789ab.tmp"
    draft.write_text("private")
    device.do("gc")
    assert draft.exists()

    with mock.patch("time.time", return_value=time.time() + 25 * 3600):
        device.do("gc")
    assert not draft.exists()

    draft.write_text("private")
    device.do("erase", session.id, "--yes")
    assert not draft.exists()
