"""Take one fetched commit into the library: merge it, check all that is new, then install it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain

from cly.store.erasure.arrivals import redact_arrivals
from cly.store.erasure.held import hold_what_goes
from cly.store.erasure.merge import join
from cly.store.erasure.purge import owe_purge
from cly.store.erasure.replaced import note_replaced
from cly.store.erasure.states import Scrubber
from cly.store.erasure.strays import merge_strays
from cly.store.errors import LibraryDamaged
from cly.store.git.batch import Batch, deflated_part, entry_header
from cly.store.git.commits import read_commit
from cly.store.git.objects import BLOB, COMMIT, EMPTY_TREE, TREE, look_up
from cly.store.git.reach import added_objects, commits_since
from cly.store.git.repack import write_packs
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.sync.pool import Pool
from cly.store.sync.report import SyncReport
from cly.store.system.threads import beside
from cly.store.transaction import Transaction
from cly.store.tree import reviews
from cly.store.tree.differences import changed_folders, differing_folders, sides_of
from cly.store.tree.folders import key_of
from cly.store.tree.invariants import (
    check_breadth,
    check_commit,
    check_markers,
    check_reviews,
    check_session,
    check_tree,
)
from cly.store.tree.manifest import check_format
from cly.store.tree.markers import epoch_of, read_markers

_SMALL_TREE_BYTES, _MOST_TREES = 1024, 20_000
_WORTH_A_THREAD = 1000  # objects


class Arrival(Batch):
    """This holds the objects of a merge, over those of the pool.

    Nothing here is in the library yet.
    """

    def __init__(self, library: Library, pool: Pool) -> None:
        pool.refresh()
        super().__init__(library.objects.scratch(), pool, tight=True)
        self.pool = pool
        self._trees: dict[str, bytes] = {}

    def read(self, oid: str) -> bytes:
        """Return an object's content.

        Small trees are kept, since each is read by several checks, and then by the catalog.
        """
        if oid in self._trees or oid in self:
            return self._trees.get(oid) or super().read(oid)
        kind, data = self.pool.read_typed(oid)
        if kind == TREE and len(data) < _SMALL_TREE_BYTES and len(self._trees) < _MOST_TREES:
            self._trees[oid] = data
        return data

    def deflated(self, oid: str) -> bytes | None:
        """Return an object's compressed bytes, so that the search index keeps a page as it came."""
        is_fetched = oid not in self and self.pool.is_fetched(oid)
        return deflated_part(self.pool.entry(oid)) if is_fetched else super().deflated(oid)

    def describe(self, oid: str) -> tuple[int, int]:
        return entry_header(self.entry(oid))[:2] if oid in self else self.pool.describe(oid)

    def check_objects(self, added: Mapping[str, int]) -> None:
        for oid, kind in added.items():
            if self.describe(oid)[0] != kind:
                raise LibraryDamaged(f"Object {oid} is not what its tree says.")
            if kind != BLOB and oid not in self.pool.local:
                (check_commit if kind == COMMIT else check_tree)(oid, self.read(oid))

    def check_session(self, folder: str, tree: str, earlier: str = "") -> Entry:
        return check_session(self, folder, tree, lambda page: self.describe(page)[1], earlier)

    def new_entries(self, added: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        for oid in added:
            if oid not in self.pool.local:
                yield oid, self.entry(oid) if oid in self else self.pool.any_entry(oid)


def admit(library: Library, pool: Pool, tip: str, scrubber: Scrubber, report: SyncReport) -> None:
    """Check a fetched history and merge it into the library.

    If what arrived raises Unavailable or LibraryDamaged, nothing is changed.
    """
    with library.transaction() as transaction, closing(Arrival(library, pool)) as objects:
        ours, before = transaction.parent, library.tree(transaction.parent)
        check_commit(tip, objects.read(tip))
        check_breadth(objects, read_commit(objects, tip).tree)
        check_format(objects, read_commit(objects, tip).tree, report.url)
        joined = join(objects, ours, tip, scrubber)
        added = _check_new(objects, ours, joined.commit)
        _check_united(objects, tip, joined.commit, added)
        new = {oid: kind for oid, kind in added.items() if oid not in pool.local} if ours else added
        joined, redacted = redact_arrivals(objects, joined, new, scrubber)
        if redacted:
            added = _check_new(objects, ours, joined.commit)
            report.warn(
                "redacted-on-arrival",
                f"Sessions that another device stored with a secret, now redacted: {redacted}.",
                "Give every device the same [redaction] patterns and the same version of cly.",
            )
        after = read_commit(objects, joined.commit).tree
        arrived = _check_root(objects, before, after)
        _install(library, transaction, objects, added, arrived)
        note_replaced(library, joined.replaced)
        if joined.ours != ours:
            report.erased += hold_what_goes(library, objects, joined.ours)
            owe_purge(library)
        _describe(objects, before, after, arrived, report)
        if joined.commit != ours:
            transaction.objects.base = objects  # Quicker to read than the new packs.
            transaction.advance(joined.commit)
            reviews.refresh_copies(library)
    if joined.ours != ours:
        merge_strays(library, scrubber)  # The purge that follows has no rules at hand.


def _check_united(objects: Arrival, tip: str, merge: str, added: Mapping[str, int]) -> None:
    """Check the sessions of `tip` that were united with ours, and so are not in the result."""
    theirs, merged = (read_commit(objects, commit).tree for commit in (tip, merge))
    for folder, tree in changed_folders(objects, merged, theirs).items():
        if tree in added and tree not in objects.pool.local:
            objects.check_session(folder, tree)


def _check_new(objects: Arrival, ours: str | None, head: str) -> dict[str, int]:
    """Check and return the objects that `head` reaches and `ours` does not."""
    commits = commits_since(objects, head, ours)
    added = added_objects(objects, commits)
    objects.check_objects(added)
    before = read_commit(objects, ours).tree if ours else EMPTY_TREE
    check_reviews(objects, before, (commit.tree for commit in commits.values()))
    return added


def _install(
    library: Library,
    transaction: Transaction,
    objects: Arrival,
    added: Mapping[str, int],
    arrived: list[Entry],
) -> None:
    """Write the objects that arrived into the library.

    One core writes the packs and a recovery's derived files while another indexes prose.
    """
    pool = objects.pool
    fetched = {oid for oid in added if pool.is_fetched(oid) and oid not in pool.local}
    fetched = fetched if len(fetched) >= _WORTH_A_THREAD else set()
    for oid, entry in objects.new_entries(oid for oid in added if oid not in fetched):
        transaction.objects.add_entry(oid, entry)
    is_all_fetched = not transaction.parent and len(fetched) == len(added)

    def write() -> None:
        with closing(pool.reader()) as reader:
            entries = ((oid, reader.entry(oid)) for oid in pool.in_pack_order(fetched))
            write_packs(library.objects, entries)
            for session in arrived if is_all_fetched else ():
                transaction.drafts.add(reader, session)

    def index() -> None:
        text = library.catalog.text
        for session in arrived:
            text.add_pages(objects, session)

    beside(write, index, threaded=bool(fetched))


def _check_root(objects: Arrival, before: str, after: str) -> list[Entry]:
    """Check what root `after` changes, and return the sessions that it brings."""
    changed = {
        at: pair for at, pair in differing_folders(objects, before, after).items() if pair[1]
    }
    was, erased = (read_markers(objects, root).tombstones for root in (before, after))
    remains = sides_of(objects, after, erased.keys() - was.keys()).values()
    for folder in chain(changed, *remains):
        if key_of(folder) in erased:
            raise LibraryDamaged(f"{folder} is there although it was erased.")
    check_markers(objects, before, after)
    return [objects.check_session(at, tree, earlier) for at, (earlier, tree) in changed.items()]


def _describe(
    objects: Arrival, before: str, after: str, arrived: list[Entry], report: SyncReport
) -> None:
    report.pulled += len({key_of(entry.folder) for entry in arrived})
    sides = [entry for entry in arrived if entry.variant]
    report.diverged += [side.name for side in sides if not look_up(objects, before, side.folder)]
    if epoch_of(objects, before) != epoch_of(objects, after):
        was, now = (read_markers(objects, root).tombstones for root in (before, after))
        lifted = was.keys() - now.keys()
        report.restored += [entry.name for entry in arrived if key_of(entry.folder) in lifted]
