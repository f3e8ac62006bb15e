"""Identify a process by its start and its boot, in terms that no change of the clock moves.

On Linux this reads /proc and imports nothing, so the hook and the launcher can afford it.
"""

import os
import sys
import time
from functools import cache

_PROC = sys.platform == "linux"
_GONE = (b"Z", b"X")  # A zombie keeps its PID, but has ended.


class ProcessId:
    """This names one process for ever. `str()` gives its stored form, which `parse` reads."""

    __slots__ = ("boot", "pid", "start")

    def __init__(self, pid: int, start: int, boot: str) -> None:
        self.pid = pid
        self.start = start  # Linux: clock ticks since the boot. Elsewhere: epoch milliseconds.
        self.boot = boot

    @classmethod
    def parse(cls, text: str) -> "ProcessId | None":
        try:
            pid, start, boot = text.split(":", 2)
            return cls(int(pid), int(start), boot) if int(pid) > 0 else None
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{self.pid}:{self.start}:{self.boot}"

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProcessId) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def is_alive(self) -> bool:
        # On Windows the start alone tells, and the process may belong to another logon.
        is_this_boot = sys.platform == "win32" or self.boot == boot_id()
        return is_this_boot and _start_of(self.pid) == self.start

    def signal(self, number: int) -> bool:
        """Signal this process and never a later holder of its PID. False if it has ended.

        On Windows every signal terminates at once.
        """
        try:
            return _signal_pinned(self, number) if _PROC else _signal_checked(self, number)
        except ProcessLookupError:
            return False

    def has_ended_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.02)
        return not self.is_alive()

    def stop(self, seconds: float) -> bool:
        """Ask it to end, and kill it after `seconds`. Return False if it survives that too."""
        import signal

        for number in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
            self.signal(number)
            if self.has_ended_within(seconds):
                return True
        return False


def identify(pid: int) -> ProcessId | None:
    """Return a running process's identity, or None if it is gone or cannot be inspected."""
    start = _start_of(pid)
    return None if start is None else ProcessId(pid, start, _boot_of(pid))


def this_process() -> ProcessId:
    found = identify(os.getpid())
    if not found:
        raise OSError("the system does not tell when this process started")
    return found


@cache
def boot_id() -> str:
    """Return an id that differs after every restart of the machine, and every logon to Windows.

    With Fast Startup, Shut down logs the user off and leaves the kernel as it was.
    """
    return _boot_of(os.getpid())


def _boot_of(pid: int) -> str:
    if sys.platform == "win32":
        from cly.store.system.windows_process import logon_time

        if logon := logon_time(pid):
            return str(logon)
    return _machine_boot_id()


@cache
def _machine_boot_id() -> str:
    if _PROC:
        with open("/proc/sys/kernel/random/boot_id", "rb") as file:
            return file.read().strip().decode()
    return _kernel_boot_id() or _first_process_start()


def stat_fields(pid: int) -> list[bytes] | None:
    """Return the fields of Linux's /proc/PID/stat after the name; None if the process has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            # The name may hold spaces and brackets, so it is cut at its last one.
            fields = file.read(4096).rpartition(b")")[2].split()
    except OSError:
        return None
    return fields if len(fields) > 19 and fields[0] not in _GONE else None


def _start_of(pid: int) -> int | None:
    if _PROC:
        fields = stat_fields(pid)
        return int(fields[19]) if fields else None
    import psutil

    try:
        process = psutil.Process(pid)
        # Windows has no zombies, and would list every process to say so.
        if sys.platform != "win32" and process.status() == psutil.STATUS_ZOMBIE:
            return None
        if sys.platform == "darwin":
            # The kernel's own figure: `create_time` adds each step of the clock since the import.
            return round(float(process._proc.create_time(monotonic=True)) * 1000)
        return round(process.create_time() * 1000)
    except (psutil.Error, ValueError, OverflowError):
        return None


def _signal_pinned(process: ProcessId, number: int) -> bool:
    import signal

    try:
        # The descriptor names one process, so nothing can take the PID after the check.
        descriptor = os.pidfd_open(process.pid)
    except ProcessLookupError:
        return False
    except (OSError, AttributeError):
        return _signal_checked(process, number)
    try:
        if alive := process.is_alive():
            signal.pidfd_send_signal(descriptor, number)
        return alive
    finally:
        os.close(descriptor)


def _signal_checked(process: ProcessId, number: int) -> bool:
    if sys.platform == "win32":
        from cly.store.system.windows_process import terminate

        return terminate(process.pid, process.is_alive)
    if alive := process.is_alive():
        os.kill(process.pid, number)
    return alive


def _kernel_boot_id() -> str:
    if sys.platform != "darwin":
        return ""
    import ctypes

    value, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
    ctypes.CDLL(None).sysctlbyname(b"kern.bootsessionuuid", value, ctypes.byref(size), None, 0)
    return value.value.decode()


def _first_process_start() -> str:
    """Return when the first process started, which unlike psutil's boot time never drifts."""
    import psutil

    if sys.platform == "win32":
        for process in psutil.process_iter(["name", "create_time"]):
            if process.info["name"] in ("Registry", "smss.exe") and process.info["create_time"]:
                return str(round(process.info["create_time"]))
    return str(_start_of(1) or round(psutil.boot_time() / 60))
