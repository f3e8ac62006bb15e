"""Find a terminal's program, and start it apart from cly."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from cly.store.config.locations import home
from cly.store.errors import ClyError

_ANSWER_SECONDS = 120  # macOS waits for the user to grant Automation permission.
_EARLY_FAILURE_SECONDS = 0.5
_OWN_PROCESS_GROUP = 0x200  # Windows: a Ctrl-C meant for cly does not reach it.


def is_mac() -> bool:
    return sys.platform == "darwin"


def application(name: str) -> str | None:
    """Return the macOS application bundle of this name."""
    folders = ("/Applications", os.path.join(home(), "Applications"))
    bundles = (os.path.join(folder, f"{name}.app") for folder in folders)
    return next(filter(os.path.isdir, bundles), None) if is_mac() else None


def locate(program: str, bundle: str = "") -> str | None:
    """Return a program on the PATH, or inside its macOS application."""
    found = shutil.which(program)
    if not found and bundle and (folder := application(bundle)):
        return shutil.which(program, path=os.path.join(folder, "Contents", "MacOS"))
    return found


def without_program(program: str, bundle: str = "") -> str | None:
    return None if locate(program, bundle) else f"{program} is not on the PATH"


def without_display() -> str | None:
    if sys.platform in ("darwin", "win32"):
        return None
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return None
    return "there is no display"


def ask(command: Sequence[str]) -> None:
    """Run a program that passes a request on to its terminal and exits."""
    if not _spawn(command, _ANSWER_SECONDS, kill=True):
        raise _failed(command, f"no answer in {_ANSWER_SECONDS} seconds")


def start(command: Sequence[str]) -> None:
    """Start a program that may live as long as its window. Only an early failure is seen."""
    _spawn(command, _EARLY_FAILURE_SECONDS, kill=False)


def _spawn(command: Sequence[str], seconds: float, *, kill: bool) -> bool:
    # A file, not a pipe: the terminal goes on writing after cly has gone.
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=home() if os.path.isdir(home()) else None,
                start_new_session=True,
                creationflags=_OWN_PROCESS_GROUP if os.name == "nt" else 0,
            )
        except OSError as error:
            raise _failed(command, error.strerror or str(error)) from None
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            if kill:
                process.kill()
                process.wait()
            return False
        if status:
            log.seek(0)
            said = " ".join(log.read().decode(errors="replace").split())[-300:]
            raise _failed(command, said or f"exit status {status}")
    return True


def _failed(command: Sequence[str], cause: str) -> ClyError:
    return ClyError(
        f"{os.path.basename(command[0])} could not open a window: {cause.rstrip('.')}.",
        hint="Choose another terminal with --terminal.",
        code="terminal-failed",
    )
