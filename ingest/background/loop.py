"""Run the service's own process, which follows the settings and runs each part's rounds."""

import os
import signal
import sys
import time
from collections.abc import Callable, Generator
from contextlib import suppress

from msgspec.structs import replace

from cly.ingest.background import log
from cly.ingest.background.child import Child
from cly.ingest.background.jobs import jobs_of, schedules
from cly.ingest.background.settings import ServiceSettings, current_settings, overrides_path
from cly.ingest.background.worker import JobState, Record, Worker, already_running
from cly.store.config.locations import config_path
from cly.store.errors import ClyError
from cly.store.outcomes import last_outcome, record_outcome
from cly.store.system.locks import locked
from cly.store.system.process_identity import this_process
from cly.store.system.times import epoch_seconds, now

_BUSY_SECONDS, _IDLE_SECONDS = 0.05, 1.0
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]

# A part's work, cut into steps. Each step tells how many seconds may pass before the next.
_Steps = Generator[float, None, None]


def run_until_stopped(worker: Worker, report: Callable[[str], None]) -> None:
    """Work until stopped or until every part is off, passing each line of the log to `report`."""
    # The wait gives a service that has just won the lock the time to write its record.
    with locked(worker.lock_path, wait=2, busy=already_running()):
        _Service(worker, report).run()


class _Service:
    def __init__(self, worker: Worker, report: Callable[[str], None]) -> None:
        self._worker, self._report = worker, report
        self._settings: ServiceSettings = current_settings()
        self._stamps: list[object] = []
        earlier = worker.read().parts
        self._parts = {name: replace(part, running=False) for name, part in earlier.items()}
        self._steps: dict[str, _Steps] = {}
        self._is_stopping = self._is_sleeping = False

    def run(self) -> None:
        for number in _STOP_SIGNALS:
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._stop)
        try:
            with suppress(KeyboardInterrupt):
                while self._follow_settings():
                    self._sleep(min(map(next, self._steps.values())))
        finally:
            for steps in self._steps.values():
                steps.close()
        self._say("Stopped.")

    def _stop(self, *_: object) -> None:
        """Interrupt only a sleep: a stop in the middle of starting a child would lose the child."""
        self._is_stopping = True
        if self._is_sleeping:
            self._is_sleeping = False
            raise KeyboardInterrupt

    def _sleep(self, seconds: float) -> None:
        self._is_sleeping = True
        if self._is_stopping:
            self._stop()
        time.sleep(seconds)
        self._is_sleeping = False

    def _follow_settings(self) -> bool:
        """Start and end parts as the settings change, and return whether any is on."""
        stamps = [*map(_stamp, (config_path(), f"{config_path()}.toml", overrides_path()))]
        if stamps == self._stamps:
            return True
        self._stamps = stamps
        try:
            self._settings = current_settings()
        except (ClyError, OSError) as error:
            self._say(f"The settings stay as they were: {error}")
        wanted = schedules(self._settings)
        for name in self._steps.keys() - wanted.keys():
            self._steps.pop(name).close()
            self._parts[name] = replace(self._parts[name], running=False)
        for name, schedule in wanted.items():
            if name not in self._steps:
                self._steps[name], self._parts[name] = self._rounds(name), JobState(schedule, now())
                self._say(f"Started the {name}; a round every {schedule.interval:g} seconds.")
            self._parts[name] = replace(self._parts[name], schedule=schedule)
        self._write_record()
        return bool(wanted)

    def _rounds(self, name: str) -> _Steps:
        while True:
            errors, commands = [], self._parts[name].schedule.commands
            for job, arguments in jobs_of(name, self._settings).items():
                tried = last_outcome(job.name).tried
                if not (tried and 0 <= time.time() - epoch_seconds(tried) < job.every):
                    errors.append((yield from self._run(job.name, arguments)))
            part, error = self._parts[name], "\n".join(filter(None, errors)) or None
            self._parts[name] = replace(
                part, rounds=part.rounds + 1, last_round=now(), last_error=error
            )
            self._write_record()
            # The wall clock also runs while a laptop sleeps. A job that is switched on runs now.
            ended = time.time()
            while (schedule := self._parts[name].schedule).commands == commands:
                if not 0 <= (waited := time.time() - ended) < schedule.interval:
                    break
                yield min(schedule.interval - waited, _IDLE_SECONDS)
            yield 0

    def _run(self, job: str, arguments: tuple[str, ...]) -> Generator[float, None, str | None]:
        """Run one job, log what it prints, and return its error if it fails."""
        started = now()
        with Child(arguments, self._worker.folder) as child:
            while child.is_running():
                yield _BUSY_SECONDS
            printed, error = child.result()
        self._say(printed)
        own = last_outcome(job)  # A command that keeps its own outcome says it more exactly.
        if own.tried < started or bool(error) != bool(own.error):
            record_outcome(job, error)
        return error

    def _write_record(self) -> None:
        with suppress(OSError):  # A full disk must not end the service.
            self._worker.write(Record(process=str(this_process()), parts=self._parts))

    def _say(self, text: str) -> None:
        for line in filter(str.strip, text.splitlines()):
            entry = f"{now()} {line}"
            log.append(self._worker.log_path, entry)
            with suppress(OSError):
                self._report(entry)


def _stamp(path: str) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


if __name__ == "__main__":
    try:
        run_until_stopped(Worker(sys.argv[1]), lambda line: None)
    except (ClyError, OSError) as problem:
        sys.exit(str(problem))
