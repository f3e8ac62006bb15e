"""Run tasks in processes that never outlive their parent."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from cly.store.errors import ClyError

Task = TypeVar("Task")
Result = TypeVar("Result")


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return min(len(usable(0)) if usable else os.cpu_count() or 1, 32)


def can_fork() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1


def grouped(
    items: Iterable[Task], weight: Callable[[Task], int], least: int
) -> Iterator[list[Task]]:
    """Group the work into tasks, the heaviest first, so that no long one is left to the end."""
    group, total = [], 0
    for item in sorted(items, key=weight, reverse=True):
        group.append(item)
        total += weight(item)
        if total >= least:
            yield group
            group, total = [], 0
    if group:
        yield group


def in_processes(
    work: Callable[[Task], Result], tasks: Iterator[Task], workers: int
) -> Generator[tuple[Task, Result]]:
    """Yield each task with its result, in any order."""
    import multiprocessing
    from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
    from concurrent.futures.process import BrokenProcessPool

    context = multiprocessing.get_context("fork" if can_fork() else "spawn")
    pool = ProcessPoolExecutor(workers, context, _serve_parent)
    try:
        # Few tasks are under way at once, so that results cannot pile up in memory.
        with _ctrl_c_deferred():
            running = {pool.submit(work, task): task for task in islice(tasks, workers * 4)}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running |= {pool.submit(work, task): task for task in islice(tasks, 1)}
                yield running.pop(future), future.result()
    except BrokenProcessPool:
        hint = "Run the command again; nothing archived was lost."
        raise ClyError("A worker process was killed.", hint=hint, code="worker-killed") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Hold back Ctrl-C while workers start.

    Python drops an interrupt that arrives during a fork.
    """
    if sys.platform == "win32":
        yield
        return
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it: a fork shares its lock on the library."""
    import multiprocessing

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
