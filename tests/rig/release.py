"""The last release, installed beside the checkout so that tests can run both."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cly.store.system.locks import locked
from tests.rig.programs import ROOT, TOOLS, require, unavailable

RELEASE = "7f519be"
_OUTER_ENVIRONMENT = dict(os.environ)  # It says how to reach the package index.


def _call(*command, stdin=None):
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=ROOT, env=_OUTER_ENVIRONMENT, input=stdin, capture_output=True)


def install_release():
    """Return the release's `cly`, which is installed into .tools the first time."""
    folder = TOOLS / f"release-{RELEASE}"
    done = folder / "installed"
    with locked(TOOLS / "release.lock", wait=600, busy=TimeoutError(folder)):
        if not done.exists():
            _install(folder)
            done.touch()
    return str(folder / "bin/cly")


def _install(folder):
    archive = _call("git", "archive", RELEASE)
    if archive.returncode:
        unavailable(f"this clone lacks the released commit {RELEASE}")
    uv = [require("uv"), "--no-python-downloads"]
    with tempfile.TemporaryDirectory() as source:
        for step in (
            _call("tar", "-xC", source, stdin=archive.stdout),
            _call(*uv, "venv", "--clear", "--python", sys.executable, folder),
            _call(*uv, "pip", "install", "--python", Path(folder, "bin/python"), f"{source}[s3]"),
        ):
            assert step.returncode == 0, step.stderr.decode()
