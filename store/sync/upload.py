"""Send objects in packs of bounded size, each while the next is gathered."""

import os
import shutil
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from cly.store.erasure.purge import OUTGOING
from cly.store.library import Library
from cly.store.sync.packs import Run, runs_of
from cly.store.sync.plan import PushPlan
from cly.store.sync.records import PackFacts, PackIndex
from cly.store.sync.remote_files import RemoteFiles
from cly.store.system.files import create_private, make_private_folder
from cly.store.system.progress import Progress

_MOST_AT_ONCE = 3


def upload(
    library: Library,
    remote_files: RemoteFiles,
    plan: PushPlan,
    facts: PackFacts,
    progress: Progress,
) -> dict[str, PackIndex]:
    """Return the index of each new pack, by name. `facts` has what all of them share."""
    folder = library.git_folder / OUTGOING
    shutil.rmtree(folder, ignore_errors=True)
    make_private_folder(folder)
    sent: dict[str, PackIndex] = {}
    pending: deque[Future[tuple[str, PackIndex]]] = deque()
    workers, done = min(_MOST_AT_ONCE, remote_files.storage.concurrency), 0
    pool = ThreadPoolExecutor(workers)

    def wait_for(most: int) -> None:
        nonlocal done
        while len(pending) > most:
            name, index = pending.popleft().result()
            sent[name] = index
            done += index.objects
            progress(done, len(plan.repack) + len(plan.send))

    try:
        for run in _runs(library, plan, facts.format):
            pending.append(pool.submit(_send, remote_files, run, facts, folder))
            wait_for(workers)
        wait_for(0)
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(folder, ignore_errors=True)
    return sent


def upload_size(library: Library, plan: PushPlan, version: int) -> int:
    """Return the bytes of the packs that a plan sends, before any encryption."""
    return sum(len(piece) for run in _runs(library, plan, version) for piece in run.drain())


def _runs(library: Library, plan: PushPlan, version: int) -> Iterator[Run]:
    """Yield what is merged apart from what is new, which is all that other devices then fetch."""
    for oids in filter(None, [plan.repack, plan.send]):
        yield from runs_of(library.objects, oids, version)


def _send(
    remote_files: RemoteFiles, run: Run, facts: PackFacts, folder: Path
) -> tuple[str, PackIndex]:
    salt = os.urandom(16).hex()
    with create_private(folder / salt) as file:
        file.writelines(run.drain())
    path = remote_files.seal_pack(folder / salt)
    facts = replace(facts, salt=salt, size=path.stat().st_size, tight=run.is_tight)
    index = PackIndex(facts, bytes(run.rows))
    name = remote_files.put_pack(index, path)
    path.unlink()
    return name, index
