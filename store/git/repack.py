"""Merge packs, with earlier states as deltas, and only then remove the old ones."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path

from cly.store.errors import LibraryDamaged
from cly.store.git.backlog import PACK_BYTES, groups, weights
from cly.store.git.batch import OFFSET_DELTA, deflated_part, encode_entry, entry_header
from cly.store.git.chains import Chains, Link, later_states, states_by_path
from cly.store.git.database import Database
from cly.store.git.deflate import inflate
from cly.store.git.delta import base_of, delta_entry, naming_its_base
from cly.store.git.objects import object_id
from cly.store.git.pack import PackWriter, pack_listing, remove_packs, stored_entries
from cly.store.system.files import remove_file, replace_file, sync_folder

_LARGEST_DELTA = 4 << 20
_WORTHWHILE = 0.7  # of the whole entry's size

Entries = Iterable[tuple[str, bytes]]
States = Mapping[str, list[str]]


def write_packs(database: Database, entries: Entries, most: float = PACK_BYTES) -> list[Path]:
    """Write whole entries into new packs of bounded size. Needs the library's lock."""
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


def repack(database: Database, packs: Sequence[Path], keep: Container[str] | None = None) -> None:
    """Replace these packs and the loose objects by packs that hold `keep`, by default all.

    Needs the library's lock.
    """
    for group in groups(weights(packs)) or [[]]:
        merge = Merge(database, group, keep)
        merge.install(merge.write(database.scratch()))


def loose_objects(database: Database) -> dict[str, Path]:
    """Return the file of each loose object. Git writes these; cly never does."""
    paths = database.pack_folder.parent.glob("[0-9a-f][0-9a-f]/*")
    return {path.parent.name + path.name: path for path in sorted(paths) if len(path.name) == 38}


class Merge:
    """A merge turns some packs and the loose objects into one pack.

    A delta stays one, unless its base is not kept. Git wants that base in the same pack.
    """

    def __init__(
        self, database: Database, packs: Sequence[Path], keep: Container[str] | None = None
    ) -> None:
        self._database, self._packs, self._keep = database, packs, keep
        self._loose = loose_objects(database)
        self._read = lru_cache(16)(self._checked_object)

    def write(
        self,
        folder: Path,
        more_links: Callable[[States], Iterable[Link]] = lambda _: (),
        finish: Callable[[Entries], Entries] = lambda entries: entries,
    ) -> Path | None:
        """Write the pack into `folder`, which needs no lock. Return None if it would be empty."""
        kinds, bases = {}, {}
        for oid, entry in self._entries():
            kinds[oid] = entry_header(entry).kind
            if base := base_of(entry):
                bases[oid] = base
        orphans = {oid for oid, base in bases.items() if base not in kinds}
        kinds |= {oid: self._read(oid)[0] for oid in orphans}
        chains = Chains({oid: base for oid, base in bases.items() if oid not in orphans})
        states = states_by_path(self._database, kinds)
        proposed = chain(later_states(states.values()), more_links(states))
        links = {link.oid: link for link in proposed if chains.admit(link)}

        def changed() -> Iterator[tuple[str, bytes]]:
            for oid, entry in self._entries():
                whole = encode_entry(*self._read(oid), tight=True) if oid in orphans else entry
                yield oid, self._as_delta(whole, links[oid]) if oid in links else whole

        with closing(PackWriter(self._database, fresh_only=False, aside=folder)) as writer:
            for oid, entry in finish(changed()):
                writer.add_entry(oid, entry)
            return writer.publish()

    def is_overtaken(self) -> bool:
        """Return whether another command has replaced a source, as an erasure would."""
        indexes = (pack.with_suffix(".idx") for pack in self._packs)
        return not all(map(Path.exists, [*indexes, *self._loose.values()]))

    def install(self, written: Path | None, prefix: str = "pack-") -> None:
        """Put the written pack in the place of its sources. Needs the library's lock."""
        pack = None
        if written:
            pack = self._database.pack_folder / (prefix + written.name.removeprefix("pack-"))
            for suffix in (".pack", ".idx"):
                replace_file(written.with_suffix(suffix), pack.with_suffix(suffix))
                sync_folder(pack.parent)
        remove_packs(self._database, [source for source in self._packs if source != pack])
        for path in self._loose.values():
            remove_file(path)
            with suppress(OSError):
                path.parent.rmdir()

    def _entries(self) -> Iterator[tuple[str, bytes]]:
        """Yield each object from the first pack that has it, so that no deltas form a loop."""
        seen = set()
        for oid, entry in chain(*map(self._packed_entries, self._packs), self._loose_entries()):
            if oid not in seen:
                seen.add(oid)
                yield oid, entry

    def _packed_entries(self, pack: Path) -> Iterator[tuple[str, bytes]]:
        oids: dict[int, str] = {}
        offsets: dict[str, int] = {}
        for oid, entry, is_intact in stored_entries(pack, self._keep):
            if not is_intact:
                raise LibraryDamaged(f"Object {oid} in {pack.name} is corrupt.")
            if entry_header(entry).kind != OFFSET_DELTA:
                yield oid, entry
                continue
            if not oids:
                oids = {offset: each for offset, each, _ in pack_listing(pack)}
                offsets = {each: offset for offset, each in oids.items()}
            yield oid, naming_its_base(entry, offsets[oid], oids)

    def _loose_entries(self) -> Iterator[tuple[str, bytes]]:
        for oid in self._loose:
            if self._keep is None or oid in self._keep:
                yield oid, encode_entry(*self._database.read_typed(oid), tight=True)

    def _as_delta(self, entry: bytes, link: Link) -> bytes:
        kind, size, _ = entry_header(entry)
        if size > _LARGEST_DELTA:
            return entry
        base_kind, base = self._read(link.base)
        if base_kind != kind:
            return entry
        data = inflate(deflated_part(entry))
        delta = delta_entry(kind, data, link.base, base, quoted=link.quoted)
        return delta if len(delta) < len(entry) * _WORTHWHILE else entry

    def _checked_object(self, oid: str) -> tuple[int, bytes]:
        kind, data = self._database.read_typed(oid)
        if object_id(kind, data) != oid:
            raise LibraryDamaged(f"Object {oid} is corrupt.")
        return kind, data
