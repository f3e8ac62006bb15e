"""The worker's own process. Each command runs in a child, so an idle worker stays small."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, NoReturn

import msgspec

from cly.ingest.background import log
from cly.ingest.background.worker import Record, Schedule, Worker
from cly.ingest.redaction import Redactor
from cly.store.errors import ClyError
from cly.store.system.locks import locked
from cly.store.system.own_command import own_command
from cly.store.system.process_identity import this_process
from cly.store.system.times import now

_LONGEST_COMMAND_SECONDS = 2 * 3600
_GRACE_SECONDS = 10
_KEPT_OUTPUT_BYTES = 4000
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def run_until_stopped(worker: Worker, schedule: Schedule, report: Callable[[str], None]) -> None:
    """Work in this process until it is stopped, passing each line of the log to `report`."""

    def say(text: str) -> None:
        for line in filter(str.strip, text.splitlines()):
            entry = f"{now()} {line}"
            log.append(worker.log_path, entry)
            with suppress(OSError):
                report(entry)

    # The wait gives a worker that has just won the lock the time to write its record.
    with locked(worker.lock_path, wait=2, busy=worker.already_running()):
        try:
            _stop_on_signals()
            record = Record(process=str(this_process()), started=now(), schedule=schedule)
            worker.write(record)
            say(f"Started; a round every {schedule.interval:g} seconds.")
            while True:
                errors = [_run(command, worker.folder, say) for command in schedule.commands]
                error = "\n".join(filter(None, errors)) or None
                record = msgspec.structs.replace(
                    record, rounds=record.rounds + 1, last_round=now(), last_error=error
                )
                with suppress(OSError):
                    worker.write(record)
                time.sleep(schedule.interval)
        except KeyboardInterrupt:
            say("Stopped.")


def _stop_on_signals() -> None:
    def stop(*_: object) -> NoReturn:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, stop)


def _run(arguments: tuple[str, ...], folder: str, say: Callable[[str], None]) -> str | None:
    """Run one command, log what it prints, and return its error if it fails."""
    try:
        with tempfile.TemporaryFile(dir=folder) as out, tempfile.TemporaryFile(dir=folder) as err:
            status = _wait_for(arguments, out, err)
            say(_beginning(out))
            say(error := _beginning(err))
    except (OSError, subprocess.TimeoutExpired) as failure:
        cause = failure.strerror if isinstance(failure, OSError) else "it took too long"
        say(error := f"`cly {' '.join(arguments)}` failed: {cause}.")
        return error
    if status and not error:
        say(error := f"`cly {' '.join(arguments)}` ended with status {status}.")
    return error.removeprefix("cly: ") if status else None


def _wait_for(arguments: tuple[str, ...], out: IO[bytes], err: IO[bytes]) -> int:
    child = None
    try:
        with _signals_put_off():
            child = subprocess.Popen(
                own_command(*arguments),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        return child.wait(_LONGEST_COMMAND_SECONDS)
    except BaseException:
        if child:
            _end(child)
        raise


@contextmanager
def _signals_put_off() -> Iterator[None]:
    """A stop in the middle of starting a child would lose the child. A mask would pass on to it."""
    arrived: list[int] = []
    handled = [number for number in _STOP_SIGNALS if callable(signal.getsignal(number))]
    before = {n: signal.signal(n, lambda number, _: arrived.append(number)) for n in handled}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])


def _end(child: "subprocess.Popen[bytes]") -> None:
    """End a command with the processes that it started. Every command can be cut off safely."""
    if sys.platform != "win32" and child.returncode is None:
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGTERM)
            child.wait(_GRACE_SECONDS)
    child.kill()
    child.wait()


def _beginning(output: IO[bytes]) -> str:
    output.seek(0)
    text = output.read(4 * _KEPT_OUTPUT_BYTES).decode(errors="replace")
    try:
        redactor = Redactor.configured()
    except ClyError:
        redactor = Redactor()
    return redactor.text(text)[:_KEPT_OUTPUT_BYTES].strip()


if __name__ == "__main__":
    try:
        run_until_stopped(
            Worker(sys.argv[1]), msgspec.json.decode(sys.argv[2], type=Schedule), lambda line: None
        )
    except (ClyError, OSError) as problem:
        sys.exit(str(problem))
