"""Stopping a real command, or filling its disk, at each system call that writes."""

import re
import shutil
from collections import Counter
from dataclasses import dataclass

from tests.rig.home import CLY
from tests.rig.programs import require

CALLS = ("write", "pwrite64", "fsync", "fdatasync", "rename", "renameat", "renameat2")
FAULTS = {"kill": "signal=KILL", "disk-full": "error=ENOSPC"}

# Only SQLite calls pwrite64, once for each page of a cache that can be rebuilt: a sample will do.
_PAGE_WRITES_TRIED = 6


@dataclass(frozen=True)
class Point:
    call: str
    number: int


class Sweep:
    """Runs one command again and again from the same state of the folders that it may change."""

    def __init__(self, home, arguments, folders, scratch):
        self._home, self._arguments, self._folders = home, arguments, folders
        self._strace = [require("strace"), "-f", "-qq", "-o", scratch / "calls.log"]
        self._scratch = scratch
        for index, folder in enumerate(folders):
            if folder.exists():
                shutil.copytree(folder, scratch / str(index), symlinks=True)

    def reset(self):
        for index, folder in enumerate(self._folders):
            shutil.rmtree(folder, ignore_errors=True)
            if (self._scratch / str(index)).exists():
                shutil.copytree(self._scratch / str(index), folder, symlinks=True)

    def points(self):
        """Run the command undisturbed, and list its calls. strace counts them for each thread."""
        result = self._run(f"trace={','.join('?' + call for call in CALLS)}")
        assert result.status == 0, result.err
        log = (self._scratch / "calls.log").read_text(errors="replace")
        most = Counter()
        for (_, call), count in Counter(re.findall(r"^(\d+) +(\w+)\(", log, re.MULTILINE)).items():
            most[call] = max(most[call], count)
        return [
            Point(call, number)
            for call, count in sorted(most.items())
            for number in range(1, count + 1, _stride(call, count))
        ]

    def disturb(self, point, fault):
        return self._run(
            f"trace={point.call}", f"inject={point.call}:{FAULTS[fault]}:when={point.number}"
        )

    def _run(self, *expressions):
        options = [word for expression in expressions for word in ("-e", expression)]
        if not any("signal=" in expression for expression in expressions):
            options.append("--seccomp-bpf")  # Twice as fast, but strace then sends no signal.
        environment = {"PYTHONDONTWRITEBYTECODE": "1"}
        return self._home.run(*self._strace, *options, CLY, *self._arguments, env=environment)


def _stride(call, count):
    return max(1, count // _PAGE_WRITES_TRIED) if call == "pwrite64" else 1
