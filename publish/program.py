"""Run a model's CLI or a vault's writer to its end, within a time limit."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from cly.store.system.encoding import decode_text

_MOST_OUTPUT_BYTES = 16 << 20
_COMPLAINT_CHARACTERS = 400


class Ended(NamedTuple):
    status: int | None  # None: it ran out of time and was stopped
    out: str
    err: str

    def complaint(self) -> str:
        """Return the end of what the program printed, on one line and without secrets."""
        from cly.ingest.redaction import Redactor

        lines = Redactor.configured().text(f"{self.err}\n{self.out}").split("\n")
        last = next((line for line in reversed(lines) if line.strip()), "no message")
        return " ".join(last.split())[:_COMPLAINT_CHARACTERS].rstrip(".")


def run_program(
    command: Sequence[str],
    *,
    seconds: float,
    stdin: bytes = b"",
    directory: str | None = None,
    env: Mapping[str, str] | None = None,
) -> Ended:
    """Run a program for at most `seconds`. Raise OSError if it cannot be started."""
    # Files, not pipes: a child that the program leaves behind would hold a pipe open.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            command, stdin=given, stdout=out, stderr=err, cwd=directory, env=env
        )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _stop(process)
        if out.seek(0, 2) > _MOST_OUTPUT_BYTES:
            return Ended(status or 1, "", f"it printed more than {_MOST_OUTPUT_BYTES:,} bytes")
        out.seek(0)
        err.seek(max(0, err.seek(0, 2) - _MOST_OUTPUT_BYTES))
        return Ended(status, *(decode_text(file.read(), errors="replace") for file in (out, err)))


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End a program and its children. An upload that went on unseen could land after a retry."""
    if process.poll() is not None:
        return
    import psutil

    children = []
    with suppress(psutil.Error):
        children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    process.wait()
