"""Ask Windows itself to end a process, or to tell when its user logged on."""

import sys
from collections.abc import Callable
from typing import Any

_TERMINATE_AND_QUERY = 0x0001 | 0x1000
_SESSION_INFO = 24  # WTSSessionInfo, which gives a WTSINFOW
_LOGON_TIME = slice(200, 208)  # of that structure's bytes


def kernel32() -> Any:
    """Return the system library, with handles declared at their full width."""
    if sys.platform != "win32":
        raise OSError("this is not Windows")
    import ctypes
    from ctypes import wintypes

    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.OpenProcess.restype = wintypes.HANDLE
    kernel.TerminateProcess.argtypes = (wintypes.HANDLE, wintypes.UINT)
    kernel.CloseHandle.argtypes = (wintypes.HANDLE,)
    return kernel


def terminate(pid: int, is_expected: Callable[[], bool], kernel: Any = None) -> bool:
    """End the process if it is still the expected one. Its open handle keeps the PID from reuse."""
    kernel = kernel or kernel32()
    handle = kernel.OpenProcess(_TERMINATE_AND_QUERY, False, pid)
    try:
        if not is_expected():
            return False
        if not (handle and kernel.TerminateProcess(handle, 1)) and is_expected():
            raise PermissionError(f"Windows refused to end process {pid}")
        return True
    finally:
        if handle:
            kernel.CloseHandle(handle)


def logon_time(pid: int) -> int:
    """Return when the user logged on to the process's desktop, or 0 for a service or an error.

    An elevated process has a token of its own, but the same desktop.
    """
    if sys.platform != "win32":
        return 0
    import ctypes

    kernel, sessions = ctypes.WinDLL("kernel32"), ctypes.WinDLL("wtsapi32")
    session, info, size = ctypes.c_uint32(), ctypes.c_void_p(), ctypes.c_uint32()
    answer = ctypes.pointer(info), ctypes.pointer(size)
    if not (
        kernel.ProcessIdToSessionId(pid, ctypes.pointer(session))
        and sessions.WTSQuerySessionInformationW(None, session, _SESSION_INFO, *answer)
    ):
        return 0
    try:
        return int.from_bytes(ctypes.string_at(info, size.value)[_LOGON_TIME], "little")
    finally:
        sessions.WTSFreeMemory(info)
