"""Writing objects into new packs of bounded size, and only then removing the old ones."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from cly.store.git.batch import encode_entry
from cly.store.git.database import Database
from cly.store.git.pack import PackWriter, remove_packs, whole_entries

PACK_BYTES = 256 << 20

Entries = Iterable[tuple[str, bytes]]


def write_packs(database: Database, entries: Entries, most: float = PACK_BYTES) -> list[Path]:
    """Needs the library's lock, as does all that follows."""
    written, remaining = list[Path](), iter(entries)
    while True:
        writer, size = PackWriter(database, fresh_only=False), 0
        try:
            for oid, entry in remaining:
                if oid not in writer:
                    writer.add_entry(oid, entry)
                    size += len(entry)
                if size >= most:
                    break
            pack = writer.publish()
        finally:
            writer.discard()
        if not pack:
            return written
        written.append(pack)


def repack(
    database: Database,
    packs: Sequence[Path],
    keep: Container[str] | None = None,
    squeeze: Callable[[Entries], Entries] | None = None,
) -> list[Path]:
    """Replace these packs and the loose objects by packs that hold `keep`, by default all.

    `squeeze` may make deltas, whose bases must be in the same pack: it gets a single one.
    """
    loose = loose_objects(database)
    wanted = (oid for oid in loose if keep is None or oid in keep)
    entries: Entries = chain(
        *(whole_entries(database, pack, keep) for pack in packs),
        ((oid, encode_entry(*database.read_typed(oid), tight=True)) for oid in wanted),
    )
    entries = _once_each(entries)
    written = write_packs(database, squeeze(entries), float("inf")) if squeeze else []
    written += write_packs(database, entries)
    remove_packs(database, [pack for pack in packs if pack not in written])
    for path in loose.values():
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()
    return written


def loose_objects(database: Database) -> dict[str, Path]:
    """Git writes these; cly never does."""
    paths = database.pack_folder.parent.glob("[0-9a-f][0-9a-f]/*")
    return {path.parent.name + path.name: path for path in sorted(paths) if len(path.name) == 38}


def _once_each(entries: Entries) -> Iterator[tuple[str, bytes]]:
    seen = set()
    for oid, entry in entries:
        if oid not in seen:
            seen.add(oid)
            yield oid, entry
