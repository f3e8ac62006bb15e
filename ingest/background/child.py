"""Run one cly command in a child process, which the service looks at without waiting for it."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from typing import IO, Self

from cly.ingest.redaction import Redactor
from cly.store.errors import ClyError
from cly.store.system.own_command import own_command

_LONGEST_SECONDS = 2 * 3600
_GRACE_SECONDS = 8
_KEPT_OUTPUT_BYTES = 4000


class Child:
    """This is a cly command that runs in a child process.

    Leaving the block ends the command. Every command can be cut off safely.
    """

    def __init__(self, arguments: tuple[str, ...], folder: str) -> None:
        self._name = f"`cly {' '.join(arguments)}`"
        self._deadline = time.monotonic() + _LONGEST_SECONDS
        self._files = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        self._failure = "it took too long"
        try:
            self._out, self._err = (
                self._files.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
                for _ in range(2)
            )
            self._process = subprocess.Popen(
                own_command(*arguments),
                stdin=subprocess.DEVNULL,
                stdout=self._out,
                stderr=self._err,
                start_new_session=True,
            )
        except OSError as error:
            self._failure = error.strerror or str(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._process and self._process.poll() is None:
            _end(self._process)
        self._files.close()

    def is_running(self) -> bool:
        is_alive = self._process is not None and self._process.poll() is None
        return is_alive and time.monotonic() < self._deadline

    def result(self) -> tuple[str, str | None]:
        """Return the start of what it printed, redacted, and its error if it failed."""
        if not self._process or (status := self._process.poll()) is None:
            error = f"{self._name} failed: {self._failure}."
            return error, error
        out, error = _beginning(self._out), _beginning(self._err)
        if status and not error:
            error = f"{self._name} ended with status {status}."
        return f"{out}\n{error}", error.removeprefix("cly: ") if status else None


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End a command together with the processes that it started."""
    if sys.platform != "win32":
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
    process.kill()
    process.wait()


def _beginning(output: IO[bytes]) -> str:
    output.seek(0)
    text = output.read(4 * _KEPT_OUTPUT_BYTES).decode(errors="replace")
    try:
        redactor = Redactor.configured()
    except ClyError:
        redactor = Redactor()
    return redactor.text(text)[:_KEPT_OUTPUT_BYTES].strip()
