"""Tell a signal that was sent to the whole process group from one sent to this process.

The kernel does not say which it was. An idle process of the same group, with the signals blocked,
does: it has the first kind pending and never the second.
"""

import os
import signal
import sys
from contextlib import suppress


class SignalOrigin:
    """This tells where a signal came from, if it can. Create it while the signals are blocked."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._pid = 0
        self._input, self._lifeline = os.pipe()  # It ends when this process does, however.
        self._start()

    def also_got(self, number: int) -> bool:
        """Ask once for each signal that this process has taken."""
        if pending := self._pending():
            self._stop()  # Only a new process has none pending.
            self._start()
        seen = self._seen | pending
        self._seen = seen & signal.sigpending()
        return number in seen

    def close(self) -> None:
        self._stop()
        os.close(self._input)
        os.close(self._lifeline)

    def _start(self) -> None:
        if sys.platform == "linux":
            streams = [(os.POSIX_SPAWN_DUP2, self._input, number) for number in range(3)]
            with suppress(OSError):
                self._pid = os.posix_spawn("/bin/cat", ["cat"], {}, file_actions=streams)

    def _stop(self) -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._pid = 0

    def _pending(self) -> set[int]:
        with suppress(OSError, IndexError), open(f"/proc/{self._pid}/status", "rb") as status:
            mask = int(status.read().partition(b"\nShdPnd:")[2].split()[0], 16)
            return {number for number in range(1, signal.NSIG) if mask >> (number - 1) & 1}
        return set()
