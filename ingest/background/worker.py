"""A named background worker: at most one on a machine, which can be started, asked and stopped."""

import os
import signal
import time
from typing import TYPE_CHECKING

import msgspec

from cly.store.config.locations import state_home
from cly.store.errors import ClyError, FormatTooNew, UsageError
from cly.store.system.files import make_private_folder, write_atomic
from cly.store.system.own_command import python_module
from cly.store.system.process_identity import ProcessId

if TYPE_CHECKING:
    from subprocess import Popen

_FORMAT = 1
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.1, 30 * 86400
_START_SECONDS = 60
_STOP_SECONDS = 20


class Schedule(msgspec.Struct, frozen=True):
    """Each round runs these cly commands in order, and then waits `interval` seconds."""

    interval: float
    commands: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        if not _SHORTEST_INTERVAL <= self.interval <= _LONGEST_INTERVAL:
            hint = f"Give seconds, from {_SHORTEST_INTERVAL} to {_LONGEST_INTERVAL}."
            raise UsageError(f"--interval {self.interval:g} is out of range.", hint=hint)


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """What a worker says about itself. Only the holder of its lock writes this."""

    format: int = _FORMAT
    process: str = ""
    started: str | None = None
    schedule: Schedule | None = None
    rounds: int = 0
    last_round: str | None = None
    last_error: str | None = None


class WorkerStatus(msgspec.Struct, frozen=True, kw_only=True):
    """For a worker that has stopped, the fields after `pid` describe its last run."""

    running: bool
    pid: int | None
    started: str | None
    interval: float | None
    commands: tuple[tuple[str, ...], ...]
    rounds: int
    last_round: str | None
    last_error: str | None
    log: str


class Worker:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = os.path.join(state_home(), "workers")
        self.lock_path = os.path.join(self.folder, f"{name}.lock")
        self.log_path = os.path.join(self.folder, f"{name}.log")
        self._record_path = os.path.join(self.folder, f"{name}.json")

    def status(self) -> WorkerStatus:
        record = self._read()
        process = _living(record)
        return WorkerStatus(
            running=process is not None,
            pid=process.pid if process else None,
            started=record.started,
            interval=record.schedule.interval if record.schedule else None,
            commands=record.schedule.commands if record.schedule else (),
            rounds=record.rounds,
            last_round=record.last_round,
            last_error=record.last_error,
            log=self.log_path,
        )

    def start(self, schedule: Schedule) -> bool:
        """Start it, detached. False if it already runs on this schedule; another is an error."""
        child = None if _living(self._read()) else self._spawn(schedule)
        record = self._await_record(child) if child else self._read()
        if record.schedule != schedule:
            raise self.already_running(" with other settings")
        # Of two that start at once, the loser's child has ended or is about to.
        return child is not None and _is_started_by(record, child.pid)

    def stop(self) -> bool:
        """End it, and the round that it is in. False if it was not running."""
        process = _living(self._read())
        if not process:
            return False
        for number in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
            process.signal(number)
            deadline = time.monotonic() + _STOP_SECONDS
            while process.is_alive() and time.monotonic() < deadline:
                time.sleep(0.02)
            if not process.is_alive():
                return True
        message = f"The {self.name} (process {process.pid}) did not stop."
        raise ClyError(message, hint="Try again in a moment.", code="worker-failed")

    def already_running(self, how: str = "") -> ClyError:
        message = f"The {self.name} is already running{how}."
        return ClyError(message, hint="Stop it first.", code="worker-running")

    def write(self, record: Record) -> None:
        write_atomic(self._record_path, msgspec.json.encode(record), durable=False)

    def _read(self) -> Record:
        try:
            with open(self._record_path, "rb") as file:
                data = file.read()
            if (version := msgspec.json.decode(data, type=_Version).format) > _FORMAT:
                raise FormatTooNew(self._record_path, version)
            return msgspec.json.decode(data, type=Record)
        except (FileNotFoundError, ValueError, UsageError):
            return Record()

    def _spawn(self, schedule: Schedule) -> "Popen[bytes]":
        import subprocess

        from cly.ingest.background.invocation import locations

        make_private_folder(self.folder)
        description = msgspec.json.encode(schedule).decode()
        return subprocess.Popen(
            python_module("cly.ingest.background.loop", self.name, description),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=os.path.abspath(os.sep),
            env=os.environ | locations(),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def _await_record(self, child: "Popen[bytes]") -> Record:
        assert child.stderr
        deadline = time.monotonic() + _START_SECONDS
        with child.stderr:
            while time.monotonic() < deadline:
                has_ended = child.poll() is not None
                if _living(record := self._read()):
                    if not _is_started_by(record, child.pid):
                        child.kill()
                        child.wait()
                    return record
                if has_ended:
                    break
                time.sleep(0.02)
            child.kill()
            cause = child.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
        message = f"The {self.name} did not start: {cause or 'it gave no reason'}"
        raise ClyError(message, hint=f"Check that {self.folder} is writable.", code="worker-failed")


class _Version(msgspec.Struct):
    format: int


def _living(record: Record) -> ProcessId | None:
    process = ProcessId.parse(record.process)
    return process if process and process.is_alive() else None


def _is_started_by(record: Record, pid: int) -> bool:
    process = ProcessId.parse(record.process)
    # On Windows, a virtual environment's python is a launcher with the real one as its child.
    return os.name == "nt" or (process is not None and process.pid == pid)
