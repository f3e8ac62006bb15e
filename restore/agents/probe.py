"""Tell whether the installed release of a client takes a flag, asked once for each release."""

import os

from cly.store.config.locations import state_home
from cly.store.system.files import write_atomic

_PATIENCE_SECONDS = 20


def takes_flag(executable: str, flag: str) -> bool:
    real = os.path.realpath(executable)
    if _is_own_script(real):
        return False
    status = os.stat(real)
    release = f"{status.st_ino}-{status.st_size}-{status.st_ctime_ns}"
    answer = os.path.join(state_home(), "probes", f"{release}{flag}")
    if not os.path.exists(answer):
        import subprocess

        try:
            done = subprocess.run(
                [executable, "--help"], input=b"", capture_output=True, timeout=_PATIENCE_SECONDS
            )
        except subprocess.TimeoutExpired:
            return False
        if done.returncode:
            return False
        write_atomic(answer, b"yes" if flag.encode() in done.stdout.split() else b"")
    return os.path.getsize(answer) > 0


def _is_own_script(path: str) -> bool:
    """Return whether the program is a user's wrapper script.

    A user's wrapper is not asked: running it may do more than print the help.
    """
    with open(path, "rb") as file:
        return file.read(2) == b"#!" and "node_modules" not in path
