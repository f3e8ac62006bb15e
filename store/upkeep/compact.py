"""Merging the library's packs and compressing them harder. No object is dropped."""

import os
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from cly.store.git.batch import deflated_part, entry_header
from cly.store.git.database import Database
from cly.store.git.deflate import inflate
from cly.store.git.delta import UNESCAPED_RUN, delta_entry, later_states
from cly.store.git.entries import is_tight
from cly.store.git.pack import is_delta, pack_listing, stored_entries
from cly.store.git.reach import history
from cly.store.git.repack import PACK_BYTES, Entries, loose_objects, repack
from cly.store.library import Library
from cly.store.system.progress import Progress
from cly.store.tree.folders import session_folders
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import read_session

_AT_ONCE_BYTES = 2 << 20
_LARGEST_DELTA = 4 << 20


class Compacted(Struct, frozen=True):
    packs_before: int
    packs_after: int
    bytes_before: int
    bytes_after: int


class _Base(NamedTuple):
    oid: str
    quoted: bool


def compact(library: Library, progress: Progress, *, dry_run: bool = False) -> Compacted:
    """The lock is taken for one pack at a time, so that captures get their turn."""
    database = library.objects
    before, groups = _sizes(database), _groups(database)
    if dry_run:
        after = len(before) - sum(map(len, groups)) + len(groups)
        return Compacted(len(before), after, sum(before.values()), sum(before.values()))
    _discard_older_caches(library)
    later = later_states(database, history(database, [library.head()])) if groups else {}
    bases = {oid: _Base(base, quoted=False) for oid, base in later.items()}
    bases |= _rendered_from(library, later) if groups else {}
    done, total = 0, sum(before.get(pack, 0) for group in groups for pack in group)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        progress(min(done, total), total)

    for group in groups:
        with library.lock():
            packs = [pack for pack in group if pack.with_suffix(".idx").exists()]
            inside = {oid for pack in packs for _, oid, _ in pack_listing(pack)}
            usable = {oid: bases[oid] for oid in inside & bases.keys() if bases[oid].oid in inside}
            repack(database, packs, squeeze=partial(_squeeze, database, usable, advance))
    sizes = _sizes(database)
    return Compacted(len(before), len(sizes), sum(before.values()), sum(sizes.values()))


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


def _rendered_from(library: Library, taken: Mapping[str, str]) -> dict[str, _Base]:
    """For each Markdown page, the page of messages that has the middle of its text."""
    objects, found = library.objects, {}
    for tree in session_folders(objects, library.tree()).values():
        revision = read_session(objects, tree).revision
        sources, at = list_pages(objects, revision, ".jsonl"), 0
        for page in list_pages(objects, revision, ".md"):
            text = objects.read(page)
            runs = UNESCAPED_RUN.findall(text, len(text) // 2)[:8]
            near = range(at, min(at + 4, len(sources)))
            scores = {n: sum(map(objects.read(sources[n]).__contains__, runs)) for n in near}
            at = max(scores, key=scores.__getitem__, default=at)
            if scores and page not in taken and sources[at] not in taken:
                found[page] = _Base(sources[at], quoted=True)
    return {page: base for page, base in found.items() if base.oid not in found}


def _sizes(database: Database) -> dict[Path, int]:
    sizes = {}
    for pack in database.packs():
        with suppress(FileNotFoundError):
            sizes[pack] = pack.stat().st_size + pack.with_suffix(".idx").stat().st_size
    return sizes


def _groups(database: Database) -> list[list[Path]]:
    """The packs that each become one. A large one that is already tight stays."""
    groups: list[list[Path]] = [[]]
    filled = 0
    for pack, size in sorted(_sizes(database).items(), key=lambda each: each[1]):
        if size < PACK_BYTES // 2 or _is_loose(pack):
            if groups[-1] and filled + size > PACK_BYTES:
                groups, filled = [*groups, []], 0
            groups[-1].append(pack)
            filled += size
    due = [group for group in groups if len(group) > 1 or any(map(_is_loose, group))]
    return due or ([groups[0]] if loose_objects(database) else [])


def _is_loose(pack: Path) -> bool:
    with suppress(FileNotFoundError):
        entries = stored_entries(pack)
        return any(not (is_intact and (is_delta(e) or is_tight(e))) for _, e, is_intact in entries)
    return False


def _squeeze(
    database: Database, bases: Mapping[str, _Base], advance: Callable[[int], None], entries: Entries
) -> Iterator[tuple[str, bytes]]:
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for some in _in_batches(entries):
            changed = [(oid, _as_delta(database, bases.get(oid), entry)) for oid, entry in some]
            yield from pool.map(_tightened, changed)
            advance(sum(len(entry) for _, entry in some))


def _in_batches(entries: Entries) -> Iterator[list[tuple[str, bytes]]]:
    some, size = [], 0
    for each in entries:
        some.append(each)
        size += len(each[1])
        if size >= _AT_ONCE_BYTES:
            yield some
            some, size = [], 0
    yield some


def _as_delta(database: Database, base: _Base | None, entry: bytes) -> bytes:
    kind, size, _ = entry_header(entry)
    if not base or size > _LARGEST_DELTA:
        return entry
    data = inflate(deflated_part(entry))
    delta = delta_entry(kind, data, base.oid, database.read(base.oid), quoted=base.quoted)
    return delta if len(delta) < len(entry) * 0.7 else entry


def _tightened(each: tuple[str, bytes]) -> tuple[str, bytes]:
    oid, entry = each
    if is_delta(entry) or is_tight(entry):
        return each
    header = entry_header(entry).length
    return oid, entry[:header] + _deflate_hard(inflate(entry[header:]))


def _deflate_hard(data: bytes) -> bytes:
    """libdeflate's level 9 is as quick as zlib's 6, and a little smaller."""
    try:
        from deflate import zlib_compress
    except ImportError:
        return zlib.compress(data, 9)
    return bytes(zlib_compress(data, 9))
