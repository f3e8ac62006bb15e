"""Ending a process on Windows through a handle, which keeps its PID from being reused."""

import sys
from collections.abc import Callable
from typing import Any

_TERMINATE_AND_QUERY = 0x0001 | 0x1000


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
    """End the process if, with its handle open, it is still the expected one."""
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
