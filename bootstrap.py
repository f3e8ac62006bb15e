#!/usr/bin/env python3
"""Set up this checkout in .venv, then run cly or its tests. Needs only Python 3.11 or newer.

python3 bootstrap.py run ARGUMENT...      run cly, for example: run document
python3 bootstrap.py test [ARGUMENT...]   run the tests; arguments go to pytest
python3 bootstrap.py setup                only install what the tests need
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
# OpenCode 2 has a folder of its own, because its program has the same name as that of version 1.
AGENT_PINS = {
    ROOT / ".tools" / "agents": ROOT / "tests" / "rig" / "package.json",
    ROOT / ".tools" / "opencode-2": ROOT / "tests" / "rig" / "opencode-2.json",
}


def say(message):
    print(f"bootstrap: {message}", file=sys.stderr, flush=True)


def succeeds(*command, **options):
    """Set-up speaks on stderr only, so that stdout is cly's own."""
    options = {"stdin": subprocess.DEVNULL, "stdout": sys.stderr, **options}
    try:
        return subprocess.call([str(word) for word in command], **options) == 0
    except OSError as error:
        say(error)
        return False


class Stamp:
    """Remembers that a step was done for this content of a file, in this place."""

    def __init__(self, path, source):
        self.path = path
        self.digest = hashlib.sha256(os.fsencode(ROOT) + source.read_bytes()).hexdigest()

    def is_current(self):
        return self.path.is_file() and self.path.read_text() == self.digest

    def write(self):
        self.path.write_text(self.digest)


def make_environment():
    if not os.path.lexists(PYTHON):
        if sys.version_info < OLDEST_PYTHON:
            found = sys.version.split()[0]
            sys.exit(f"bootstrap: cly needs Python 3.11 or newer, and this is {found}.")
        if not succeeds(sys.executable, "-m", "venv", "--without-pip", VENV):
            sys.exit(f"bootstrap: could not make {VENV}; the cause is above.")
    if not succeeds(PYTHON, "-c", ""):
        sys.exit(f"bootstrap: {PYTHON} does not start. Move {VENV} away and run this again.")


def find_pip():
    """Debian's Python has no ensurepip, but a pip outside can install into the environment."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    own, outer = [PYTHON, "-m", "pip"], [sys.executable, "-m", "pip", "--python", PYTHON]
    if succeeds(*own, "--version", **quiet) or succeeds(PYTHON, "-m", "ensurepip", **quiet):
        return own
    if succeeds(*outer, "--version", **quiet):
        return outer
    sys.exit("bootstrap: this Python has no pip. On Debian or Ubuntu, install python3-venv.")


def install_project(for_tests):
    full = Stamp(VENV / "installed-dev", ROOT / "pyproject.toml")
    wanted = full if for_tests else Stamp(VENV / "installed", ROOT / "pyproject.toml")
    if PYTHON.exists() and (wanted.is_current() or full.is_current()):
        return
    make_environment()
    say(f"installing cly{' and its test tools' if for_tests else ''} into {VENV}")
    install = [*find_pip(), "install", "--quiet", "--disable-pip-version-check"]
    if not succeeds(*install, "--editable", ".[dev]" if for_tests else ".", cwd=ROOT):
        sys.exit("bootstrap: pip failed; the cause is above. Run this again to go on.")
    wanted.write()


def install_agents():
    for folder, pins in AGENT_PINS.items():
        install_pins(folder, pins)


def install_pins(folder, pins):
    stamp = Stamp(folder / "installed", pins)
    if stamp.is_current():
        return
    npm = shutil.which("npm")
    if not npm:
        say("npm was not found, so tests that drive real agents will be skipped")
        return
    say(f"installing the pinned agent CLIs into {folder} (up to 2 GB)")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(pins, folder / "package.json")
    if succeeds(npm, "install", "--no-audit", "--no-fund", "--loglevel=error", cwd=folder):
        stamp.write()
    else:
        say("npm failed, so tests that drive real agents will be skipped")


def become(*command):
    words = [str(word) for word in command]
    if os.name == "nt":  # There, exec would hand the prompt back before the command ends.
        sys.exit(subprocess.call(words))
    os.execv(words[0], words)


def main(action=None, *arguments):
    if action in ("-h", "--help"):
        print(__doc__)
        return
    if action not in ("run", "test", "setup"):
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    install_project(for_tests=action != "run")
    if action == "run":
        become(SCRIPTS / "cly", *arguments)
    if action == "setup" or any(word.startswith("-m") for word in arguments):
        install_agents()  # Only slow tests drive them, and only -m selects those.
    if action == "test":
        os.chdir(ROOT)
        become(PYTHON, "-m", "pytest", "--numprocesses=logical", "--dist=worksteal", *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
