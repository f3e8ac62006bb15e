"""A folder on a read-only disk, which binds root too."""

import os
import subprocess

import pytest

from tests.rig.programs import require

_SCRIPT = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'


def with_read_only(folder):
    """The words before a command that is to see the folder so."""
    namespace = [require("unshare"), "--mount", *["--map-root-user"] * bool(os.geteuid())]
    words = [*namespace, "sh", "-c", _SCRIPT, folder]
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("this user may not create a mount namespace")
    return words
