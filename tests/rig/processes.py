"""Ending processes that a test started."""

import contextlib
import socket

import psutil

from tests.rig.waiting import wait_until


def is_alive(process):
    """Takes a pid or a psutil.Process. A zombie counts as ended."""
    try:
        process = psutil.Process(process) if isinstance(process, int) else process
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_family(process):
    """SIGKILL a psutil.Process and its descendants, freezing all first so that none reacts."""
    family = set()
    with contextlib.suppress(psutil.NoSuchProcess):
        while newcomers := {process, *process.children(recursive=True)} - family:
            family |= newcomers
            for member in newcomers:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.suspend()
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    wait_until(lambda: not any(map(is_alive, family)), "killed processes to end")


def free_port():
    """For a server that cannot be told to choose its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
