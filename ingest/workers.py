"""Running jobs on every core, when there is enough work to pay for the processes."""

import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from cly.ingest.extraction import extract_all
from cly.ingest.jobs import Job, Outcome, Workplace
from cly.store.errors import ClyError

_BYTES_PER_WORKER = 8_000_000
_BYTES_PER_TASK = 4_000_000
_OVERHEAD_BYTES = 50_000  # A session costs about as much as this many bytes, whatever its size.


def run_jobs(workplace: Workplace, jobs: Sequence[Job]) -> Generator[tuple[Job, Outcome]]:
    """Each job with its outcome, in any order."""
    workers = min(_cores(), len(jobs), sum(map(_weight, jobs)) // _BYTES_PER_WORKER)
    tasks = _tasks(sorted(jobs, key=_weight, reverse=True))
    if workers > 1:
        yield from _in_processes(workplace, tasks, workers)
    else:
        for task in tasks:
            yield from zip(task, extract_all(workplace, task), strict=True)


def _in_processes(
    workplace: Workplace, tasks: Iterator[list[Job]], workers: int
) -> Iterator[tuple[Job, Outcome]]:
    import multiprocessing
    from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
    from concurrent.futures.process import BrokenProcessPool

    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if can_fork:
        workplace.redactor.prepare()  # Once for all workers.
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    pool = ProcessPoolExecutor(workers, context, _serve_parent)
    try:
        # Few tasks are under way at once, so that outcomes cannot pile up in memory.
        with _ctrl_c_deferred():
            first = islice(tasks, workers * 4)
            running = {pool.submit(extract_all, workplace, task): task for task in first}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running |= {pool.submit(extract_all, workplace, t): t for t in islice(tasks, 1)}
                yield from zip(running.pop(future), future.result(), strict=True)
    except BrokenProcessPool:
        hint = "Run the capture again; nothing archived was lost."
        raise ClyError("A worker process was killed.", hint=hint, code="worker-killed") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """While workers start: Python drops an interrupt that arrives during a fork."""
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


def _tasks(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    task, weight = [], 0
    for job in jobs:
        task.append(job)
        weight += _weight(job)
        if weight >= _BYTES_PER_TASK:
            yield task
            task, weight = [], 0
    if task:
        yield task


def _weight(job: Job) -> int:
    return job.size + _OVERHEAD_BYTES


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return min(len(usable(0)) if usable else os.cpu_count() or 1, 32)
