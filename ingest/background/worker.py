"""The service's process as others see it: at most one, which can be started, asked and stopped."""

import os
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec

from cly.store.config.locations import state_home
from cly.store.errors import ClyError, FormatTooNew
from cly.store.system.files import make_private_folder, write_atomic
from cly.store.system.own_command import python_module
from cly.store.system.process_identity import ProcessId

if TYPE_CHECKING:
    from subprocess import Popen

COLLECTOR, CHECKPOINTS = "collector", "checkpoints"  # the service's parts

_FORMAT = 1
_START_SECONDS = 60
_STOP_SECONDS = 20


class Schedule(msgspec.Struct, frozen=True):
    """The work that a worker repeats.

    Each round runs these cly commands in order, and then waits `interval` seconds.
    """

    interval: float
    commands: tuple[tuple[str, ...], ...]


class JobState(msgspec.Struct, frozen=True):
    schedule: Schedule
    started: str
    running: bool = True
    rounds: int = 0
    last_round: str | None = None
    last_error: str | None = None


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """This is what the process says about itself. Only the holder of its lock writes it."""

    format: int = _FORMAT
    process: str = ""
    parts: dict[str, JobState] = {}


class WorkerStatus(msgspec.Struct, frozen=True, kw_only=True):
    """The status of one part of the worker.

    For a part that has stopped, the fields after `pid` describe its last run.
    """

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

    def process(self) -> ProcessId | None:
        return _living(self.read())

    def status(self, part: str) -> WorkerStatus:
        record = self.read()
        found = record.parts.get(part) or record.parts.get("")
        process = _living(record) if found and found.running else None
        return WorkerStatus(
            running=process is not None,
            pid=process.pid if process else None,
            started=found.started if found else None,
            interval=found.schedule.interval if found else None,
            commands=found.schedule.commands if found else (),
            rounds=found.rounds if found else 0,
            last_round=found.last_round if found else None,
            last_error=found.last_error if found else None,
            log=self.log_path,
        )

    def environment(self) -> Mapping[str, str] | None:
        """Return the process's variables, so that its successor has its stores and credentials."""
        import psutil

        try:
            return psutil.Process(found.pid).environ() if (found := self.process()) else None
        except psutil.Error:
            return None

    def start(self, wanted: Mapping[str, Schedule], environment: Mapping[str, str] | None) -> None:
        """Return once a detached process runs on these schedules.

        One that is running follows the settings by itself. If it does not, it reads another config
        file or is another version, and is replaced.
        """
        deadline = time.monotonic() + _STOP_SECONDS
        while self.process() and time.monotonic() < deadline:
            if wanted == {name: p.schedule for name, p in self.read().parts.items() if p.running}:
                return
            time.sleep(0.02)
        self.stop()
        self._await_record(self._spawn(environment))

    def stop(self) -> bool:
        """End the worker and the round that it is in. Return False if it was not running."""
        process = self.process()
        if not process:
            return False
        if process.stop(_STOP_SECONDS):
            return True
        message = f"The {self.name} (process {process.pid}) did not stop."
        raise ClyError(message, hint="Try again in a moment.", code="worker-failed")

    def write(self, record: Record) -> None:
        write_atomic(self._record_path, msgspec.json.encode(record), durable=False)

    def read(self) -> Record:
        try:
            with open(self._record_path, "rb") as file:
                data = file.read()
            if (version := msgspec.json.decode(data, type=_Version).format) > _FORMAT:
                raise FormatTooNew(self._record_path, version)
            record = msgspec.json.decode(data, type=Record)
            if record.parts:
                return record
            # A worker of the first release is one part, whose fields lie beside `process`.
            return Record(
                process=record.process, parts={"": msgspec.json.decode(data, type=JobState)}
            )
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return Record()

    def _spawn(self, environment: Mapping[str, str] | None) -> "Popen[bytes]":
        import subprocess

        from cly.ingest.background.invocation import locations

        make_private_folder(self.folder)
        return subprocess.Popen(
            python_module("cly.ingest.background.loop", self.name),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=os.path.abspath(os.sep),
            env=environment or os.environ | locations(),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def _await_record(self, child: "Popen[bytes]") -> None:
        assert child.stderr
        deadline = time.monotonic() + _START_SECONDS
        with child.stderr:
            while time.monotonic() < deadline:
                has_ended = child.poll() is not None
                if self.process():
                    return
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


def already_running(how: str = "") -> ClyError:
    message = f"The collector is already running{how}."
    return ClyError(message, hint="Stop it first: cly document stop", code="worker-running")
