"""No supported platform needs a compiler, though pip prefers a newer source release to a wheel."""

import os
import subprocess
import sys

import pytest

from tests.rig.programs import ROOT, require
from tests.test_packaging import NEWEST, OLDEST, SETTINGS

pytestmark = pytest.mark.slow

_OUTER_ENVIRONMENT = dict(os.environ)  # It says how to reach the package index.
EXTRAS = SETTINGS["project"]["optional-dependencies"].keys() - {"dev"}
# The platform, the version of macOS, and for each version of Python the extras that it cannot have.
SUPPORTED = [
    ("x86_64-manylinux_2_28", "", {OLDEST: [], NEWEST: ["meaning"]}),
    ("aarch64-manylinux_2_28", "", {OLDEST: [], NEWEST: ["meaning"]}),
    ("aarch64-apple-darwin", "13.0", {OLDEST: [], "3.14": ["meaning"]}),
    ("x86_64-apple-darwin", "13.0", {OLDEST: [], "3.14": ["meaning"]}),
    ("aarch64-apple-darwin", "15.0", {"3.14": [], NEWEST: ["meaning"]}),
    ("x86_64-apple-darwin", "15.0", {NEWEST: ["meaning"]}),
    ("x86_64-pc-windows-msvc", "", {OLDEST: [], NEWEST: ["meaning"]}),
    ("aarch64-pc-windows-msvc", "", {"3.12": ["gcs"], NEWEST: ["gcs", "meaning"]}),
]
TARGETS = [
    (platform, macos, python, sorted(EXTRAS.difference(lacking)))
    for platform, macos, versions in SUPPORTED
    for python, lacking in versions.items()
]


def resolve(platform, macos, python, extras, *options):
    command = [require("uv"), "pip", "compile", ROOT / "pyproject.toml", "--python", sys.executable]
    command += ["--no-header", "--no-annotate", *(f"--extra={extra}" for extra in extras)]
    command += ["--python-platform", platform, "--python-version", python, *options]
    env = _OUTER_ENVIRONMENT | {"MACOSX_DEPLOYMENT_TARGET": macos}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: "-".join(target[:3]))
def test_the_newest_releases_that_cly_allows_have_wheels(target):
    wheels = resolve(*target, "--only-binary", ":all:")
    assert wheels and not resolve(*target) - wheels
