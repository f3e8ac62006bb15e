"""Writing objects into packs of bounded size, and sending each while the next is written."""

import hashlib
import os
import shutil
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cly.store.erasure.purge import OUTGOING
from cly.store.git.entries import entries_of, is_tight
from cly.store.library import Library
from cly.store.sync import plan
from cly.store.sync.records import ROW, PackFacts, PackIndex
from cly.store.sync.remote_files import RemoteFiles
from cly.store.system.files import create_private, make_private_folder
from cly.store.system.progress import Progress

_HEADER = struct.Struct(">4sLL")
_MOST_AT_ONCE = 3


class _Draft(NamedTuple):
    path: Path
    rows: bytes
    is_tight: bool


def upload(
    library: Library,
    remote_files: RemoteFiles,
    objects: set[str],
    facts: PackFacts,
    progress: Progress,
) -> dict[str, int]:
    """Return the size of each new pack, by name. `facts` has what all of them share."""
    folder = library.git_folder / OUTGOING
    shutil.rmtree(folder, ignore_errors=True)
    make_private_folder(folder)
    sent: dict[str, int] = {}
    pending: deque[tuple[Future[tuple[str, int]], int]] = deque()
    workers, done = min(_MOST_AT_ONCE, remote_files.storage.concurrency), 0
    pool = ThreadPoolExecutor(workers)

    def wait_for(most: int) -> None:
        nonlocal done
        while len(pending) > most:
            future, count = pending.popleft()
            sent.update([future.result()])
            done += count
            progress(done, len(objects))

    try:
        for draft in _drafts(entries_of(library.objects, objects), folder):
            pending.append(
                (pool.submit(_send, remote_files, draft, facts), len(draft.rows) // ROW.size)
            )
            wait_for(workers)
        wait_for(0)
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(folder, ignore_errors=True)
    return sent


def _drafts(entries: Iterable[tuple[str, bytes]], folder: Path) -> Iterator[_Draft]:
    remaining = iter(entries)
    while True:
        path, rows, loose = folder / f"{os.urandom(8).hex()}.pack", [], 0
        with create_private(path) as file:
            size = file.write(bytes(_HEADER.size))
            for oid, entry in remaining:
                size += file.write(entry)
                rows.append(ROW.pack(bytes.fromhex(oid), len(entry)))
                loose += 0 if is_tight(entry) else len(entry)
                if size >= plan.PACK_BYTES or len(rows) >= 100_000:
                    break
            file.seek(0)
            file.write(_HEADER.pack(b"PACK", 2, len(rows)))
        if not rows:
            return
        yield _Draft(path, b"".join(rows), loose < size / 4)


def _send(remote_files: RemoteFiles, draft: _Draft, facts: PackFacts) -> tuple[str, int]:
    with draft.path.open("r+b") as file:
        file.write(hashlib.file_digest(file, "sha1").digest())
    path = remote_files.seal_pack(draft.path)
    size = path.stat().st_size
    facts = replace(facts, salt=os.urandom(16).hex(), size=size, tight=draft.is_tight)
    name = remote_files.put_pack(PackIndex(facts, draft.rows), path)
    path.unlink()
    return name, size
