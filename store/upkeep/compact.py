"""Merge the library's packs and compress them harder. No object is dropped.

A merge is written without the library's lock, which is taken only to rename the result.
"""

import errno
import os
import re
import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from cly.store.errors import LibraryBusy, LibraryDamaged
from cly.store.git.backlog import COMPACT, PACK_BYTES, groups, is_raw, next_step, weights
from cly.store.git.batch import entry_header
from cly.store.git.chains import Link
from cly.store.git.database import Database
from cly.store.git.deflate import inflate
from cly.store.git.delta import UNESCAPED_RUN
from cly.store.git.entries import is_tight
from cly.store.git.objects import Readable
from cly.store.git.pack import is_delta
from cly.store.git.repack import Entries, Merge, States, loose_objects
from cly.store.git.upkeep_due import WORKSHOP
from cly.store.library import Library
from cly.store.system.files import make_private_folder
from cly.store.system.locks import locked
from cly.store.system.progress import Progress
from cly.store.tree.layout import PROSE

_AT_ONCE_BYTES = 2 << 20
_WAIT_SECONDS = 600


class Compacted(Struct, frozen=True):
    packs_before: int
    packs_after: int
    bytes_before: int
    bytes_after: int


def keep_up(library: Library) -> None:
    """Take the steps that are due, unless another process is taking them."""
    if not library.head():
        return
    with suppress(LibraryBusy), _upkeep_lock(library, wait=0):
        _discard_older_caches(library)
        taken: list[list[Path]] = []
        # On Windows a pack outlasts its merge while a reader has it open.
        while (packs := next_step(library.objects.packs())) and packs not in taken:
            _merge(library, packs)
            taken.append(packs)


def compact(library: Library, progress: Progress, *, dry_run: bool = False) -> Compacted:
    """Merge all packs into as few as their size allows."""
    database = library.objects
    if dry_run or not library.git_folder.exists():
        before, due = _sizes(database), _groups(database)
        after = len(before) - sum(map(len, due)) + len(due)
        return Compacted(len(before), after, sum(before.values()), sum(before.values()))
    with _upkeep_lock(library, wait=_WAIT_SECONDS):
        _discard_older_caches(library)
        before, due = _sizes(database), _groups(database)
        done, total = 0, sum(before.get(pack, 0) for group in due for pack in group)

        def advance(size: int) -> None:
            nonlocal done
            done += size
            progress(min(done, total), total)

        for group in due:
            _merge(library, group, advance)
        sizes = _sizes(database)
    return Compacted(len(before), len(sizes), sum(before.values()), sum(sizes.values()))


def _upkeep_lock(library: Library, wait: float) -> AbstractContextManager[None]:
    busy = LibraryBusy("The library is being compacted already.", hint="Try again later.")
    return locked(library.git_folder / f"{WORKSHOP}.lock", wait=wait, busy=busy)


def _merge(
    library: Library, packs: list[Path], advance: Callable[[int], None] = lambda _: None
) -> None:
    """Replace some packs by a compact one, unless another command replaces one of them first."""
    database, folder = library.objects, library.git_folder / WORKSHOP
    shutil.rmtree(folder, ignore_errors=True)
    # Before anything is read: an erasure takes this folder away, with all that it could hold.
    make_private_folder(folder)
    database.close()
    merge = Merge(database, packs)
    try:
        _require_room(database, packs)
        written = merge.write(folder, partial(_renderings, database), partial(_tighten, advance))
        with library.lock():
            if not merge.is_overtaken():
                merge.install(written, COMPACT)
    except (FileNotFoundError, LibraryDamaged):
        if folder.exists() and not merge.is_overtaken():
            raise
    finally:
        for file in folder.glob("*"):
            file.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def _require_room(database: Database, packs: list[Path]) -> None:
    """Refuse a merge that might fill the disk under a capture. It needs at most its own size."""
    needed = sum(size for pack, size in _sizes(database).items() if pack in packs)
    if shutil.disk_usage(database.git_folder).free < needed:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(database.git_folder))


def _discard_older_caches(library: Library) -> None:
    """Delete each `NAME-NUMBER.sqlite` that an upgrade has replaced by one of a higher number."""
    caches = {}
    for path in library.cache_folder.glob("*.sqlite*"):
        if found := re.fullmatch(r"([a-z]+)-([0-9]+)\.sqlite(-wal|-shm)?", path.name):
            caches[path] = found[1], int(found[2])
    newest = dict(sorted(caches.values()))
    for path, (name, number) in caches.items():
        if number < newest[name]:
            with suppress(OSError):  # On Windows, an older cly may have it open.
                path.unlink()


def _renderings(objects: Readable, states: States) -> Iterator[Link]:
    """Link each Markdown page to the page of messages that has the middle of its text."""
    pages: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(states):
        session, is_prose, name = path.rpartition(f"/{PROSE}/")
        if is_prose:
            pages[session][os.path.splitext(name)[1]].append(states[path][0])
    for by_suffix in pages.values():
        sources, at = by_suffix[".jsonl"], 0
        # The last page stays whole, because the next capture reads it.
        for page in by_suffix[".md"][:-1] if sources else ():
            text = objects.read(page)
            runs = UNESCAPED_RUN.findall(text, len(text) // 2)[:8]
            near = range(at, min(at + 4, len(sources)))
            scores = {n: sum(map(objects.read(sources[n]).__contains__, runs)) for n in near}
            at = max(scores, key=scores.__getitem__)
            yield Link(page, sources[at], quoted=True)


def _sizes(database: Database) -> dict[Path, int]:
    sizes = {}
    for pack in database.packs():
        with suppress(FileNotFoundError):
            sizes[pack] = pack.stat().st_size + pack.with_suffix(".idx").stat().st_size
    return sizes


def _groups(database: Database) -> list[list[Path]]:
    """Return the packs that each become one. A large one that is compact stays."""
    weighed = weights(database.packs()).items()
    found = groups({p: weight for p, weight in weighed if weight < PACK_BYTES // 2 or is_raw(p)})
    due = [group for group in found if len(group) > 1 or is_raw(group[0])]
    return due or ((found[:1] or [[]]) if loose_objects(database) else [])


def _tighten(advance: Callable[[int], None], entries: Entries) -> Iterator[tuple[str, bytes]]:
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for some in _in_batches(entries):
            loose = {oid: e for oid, e in some.items() if not (is_delta(e) or is_tight(e))}
            tight = dict(zip(loose, pool.map(_tightened, loose.values()), strict=True))
            yield from (some | tight).items()
            advance(sum(map(len, some.values())))


def _in_batches(entries: Entries) -> Iterator[dict[str, bytes]]:
    some, size = {}, 0
    for oid, entry in entries:
        some[oid] = entry
        size += len(entry)
        if size >= _AT_ONCE_BYTES:
            yield some
            some, size = {}, 0
    yield some


def _tightened(entry: bytes) -> bytes:
    """Return the entry compressed harder. It never grows, so no merge outgrows its sources."""
    header = entry_header(entry).length
    return min(entry[:header] + _deflate_hard(inflate(entry[header:])), entry, key=len)


def _deflate_hard(data: bytes) -> bytes:
    """Use libdeflate, whose level 9 is as quick as zlib's 6, and a little smaller."""
    try:
        from deflate import zlib_compress
    except ImportError:
        return zlib.compress(data, 9)
    return bytes(zlib_compress(data, 9))
