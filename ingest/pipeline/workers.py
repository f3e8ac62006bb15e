"""Run jobs on every core, when there is enough work to pay for the processes."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial

from cly.ingest.pipeline.extraction import extract_all
from cly.ingest.pipeline.jobs import Job, Outcome, Workplace
from cly.ingest.redaction.scanner import HYPERSCAN_AFTER_BYTES
from cly.store.system.pool import can_fork, cores, grouped, in_processes

_BYTES_PER_WORKER = 8_000_000
_BYTES_PER_TASK = 4_000_000
_OVERHEAD_BYTES = 50_000  # A session costs about as much as this many bytes, whatever its size.


def run_jobs(workplace: Workplace, jobs: Sequence[Job]) -> Generator[tuple[Job, Outcome]]:
    """Run the jobs, and yield each with its outcome, in any order."""
    workers = min(cores(), len(jobs), sum(map(_weight, jobs)) // _BYTES_PER_WORKER)
    tasks, extract = grouped(jobs, _weight, _BYTES_PER_TASK), partial(extract_all, workplace)
    if workers < 2:
        if sum(job.size for job in jobs) > HYPERSCAN_AFTER_BYTES:
            workplace.redactor.prepare()
        for task in tasks:
            yield from zip(task, extract(task), strict=True)
        return
    if can_fork():
        workplace.redactor.prepare()  # Once for all workers.
    with closing(in_processes(extract, tasks, workers)) as done:
        for task, outcomes in done:
            yield from zip(task, outcomes, strict=True)


def _weight(job: Job) -> int:
    return job.size + _OVERHEAD_BYTES
