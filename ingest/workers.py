"""Running jobs on every core, when there is enough work to pay for the processes."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial

from cly.ingest.extraction import extract_all
from cly.ingest.jobs import Job, Outcome, Workplace
from cly.ingest.pool import can_fork, cores, in_processes

_BYTES_PER_WORKER = 8_000_000
_BYTES_PER_TASK = 4_000_000
_OVERHEAD_BYTES = 50_000  # A session costs about as much as this many bytes, whatever its size.


def run_jobs(workplace: Workplace, jobs: Sequence[Job]) -> Generator[tuple[Job, Outcome]]:
    """Each job with its outcome, in any order."""
    workers = min(cores(), len(jobs), sum(map(_weight, jobs)) // _BYTES_PER_WORKER)
    tasks, extract = (
        _tasks(sorted(jobs, key=_weight, reverse=True)),
        partial(extract_all, workplace),
    )
    if workers > 1 and can_fork():
        workplace.redactor.prepare()  # Once for all workers.
    done = (
        in_processes(extract, tasks, workers) if workers > 1 else ((t, extract(t)) for t in tasks)
    )
    with closing(done):
        for task, outcomes in done:
            yield from zip(task, outcomes, strict=True)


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
