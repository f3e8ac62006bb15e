"""Keep copies of what another device erased or redacted aside for the grace period."""

import shutil
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from cly.store.config.settings import Table, read_table
from cly.store.erasure.states import Scrubber
from cly.store.erasure.swaps import scrubbed_label
from cly.store.git.batch import Batch
from cly.store.git.commits import read_commit
from cly.store.git.database import Database
from cly.store.git.entries import entries_of
from cly.store.git.objects import EMPTY_TREE, Readable, walk_blobs
from cly.store.git.pack import PackWriter
from cly.store.git.reach import tree_objects
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.files import make_private_folder, write_atomic
from cly.store.system.times import format_time, now, stored_time
from cly.store.tree.folders import by_session, key_of, session_folders
from cly.store.tree.labels import labels_tree
from cly.store.tree.layout import LABELS, session_key
from cly.store.tree.markers import lift_tombstone
from cly.store.tree.sessions import native_trees, read_session, write_session

Reason = Literal["erased", "redacted"]

_RECORD = "held.json"


class SyncSettings(Table, frozen=True):
    grace_days: Annotated[float, msgspec.Meta(ge=0, le=3650)] = 30


class Held(msgspec.Struct, frozen=True):
    agent: str
    session_id: str
    reason: Reason
    since: str  # by this machine's clock; no other device's counts
    trees: tuple[str, ...]
    labels: str = EMPTY_TREE  # the folder of its tags and chosen title
    until: str = ""  # follows the setting, so it is not stored

    @property
    def name(self) -> str:
        return f"{self.agent}:{self.session_id}"


def hold(library: Library, copies: list[Entry], reason: Reason) -> Held:
    """Set every side of one session aside. The caller holds the library's lock."""
    session, trees = copies[0].session, tuple(copy.tree for copy in copies)
    labels = labels_tree(library.objects, library.tree(), key_of(copies[0].folder))
    held = Held(session.agent, session.session_id, reason, now(), trees, labels)
    if _grace():
        if reason == "erased" and (earlier := _read(_folder(library, held) / _RECORD)):
            # Another device brought it back meanwhile, perhaps shorter than it was here.
            held = replace(held, trees=tuple(dict.fromkeys([*trees, *earlier.trees])))
        database = Database(_folder(library, held))
        make_private_folder(database.pack_folder)
        writer = PackWriter(database)
        try:
            for tree in [*trees, labels]:
                _copy(library.objects, tree_objects(library.objects, tree), writer)
            writer.publish()
        finally:
            writer.discard()
        write_atomic(database.git_folder / _RECORD, msgspec.json.encode(held))
    return _dated(held)


def hold_what_goes(library: Library, objects: Readable, filtered: str | None) -> list[Held]:
    """Set aside each session of the newest commit that is not in its `filtered` form."""
    root = read_commit(objects, filtered).tree if filtered else EMPTY_TREE
    remaining, held = by_session(session_folders(objects, root)), []
    for key, copies in by_session(session_folders(objects, library.tree())).items():
        if remaining.get(key) != copies:
            entries = [read_session(objects, tree, folder) for folder, tree in copies.items()]
            held.append(hold(library, entries, "redacted" if key in remaining else "erased"))
    return held


def list_held(library: Library) -> list[Held]:
    records = sorted(library.held_folder.glob(f"*/{_RECORD}"))
    return [_dated(held) for held in map(_read, records) if held]


def release(library: Library, held: Held) -> None:
    (_folder(library, held) / _RECORD).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(_folder(library, held))


def release_expired(library: Library) -> list[Held]:
    """Release and return the held copies whose time is up.

    This also removes what a killed command left half written.
    """
    expired = [held for held in list_held(library) if held.until <= now()]
    for held in expired:
        release(library, held)
    for folder in library.held_folder.glob("*/"):
        if not _read(folder / _RECORD):
            shutil.rmtree(folder)
    return expired


def bring_back(library: Library, held: Held, scrubber: Scrubber) -> None:
    """Archive the held copies again, in a way that wins on every device."""
    database = Database(_folder(library, held))
    with closing(database), library.transaction() as transaction:
        lift_tombstone(transaction, held.agent, held.session_id)
        with closing(Batch(library.objects.scratch(), database)) as objects:
            for tree in held.trees:
                entry = read_session(objects, tree)
                if held.reason == "erased":  # Rules that were added meanwhile never saw it.
                    entry = scrubber.session(objects, entry)
                unredacted = entry.session.unredacted + (held.reason == "redacted")
                session = replace(entry.session, unredacted=unredacted)
                entry = write_session(
                    objects, session, entry.revision, native_trees(objects, entry)
                )
                below = tree_objects(objects, entry.tree)
                _copy(database, (oid for oid in below if oid not in objects), transaction.objects)
                transaction.objects.adopt(objects)
                transaction.put_session(entry)
        if held.reason == "erased":
            folder = f"{LABELS}/{session_key(held.agent, held.session_id)}"
            for name, blob in walk_blobs(database, held.labels):
                transaction.write(f"{folder}/{name}", scrubbed_label(scrubber, database.read(blob)))
        transaction.commit("Bring back")
    release(library, held)


def _copy(source: Database, oids: Iterable[str], writer: PackWriter) -> None:
    wanted = {oid for oid in oids if oid not in writer}
    for oid, entry in entries_of(source, wanted):
        writer.add_entry(oid, entry)


def _read(record: Path) -> Held | None:
    with suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(record.read_bytes(), type=Held)
    return None


def _grace() -> timedelta:
    return timedelta(days=read_table("sync", SyncSettings).grace_days)


def _dated(held: Held) -> Held:
    since = datetime.fromisoformat(stored_time(held.since) or now()).astimezone(UTC)
    return replace(held, until=format_time(since + _grace()))


def _folder(library: Library, held: Held) -> Path:
    name = session_key(held.agent, held.session_id).replace("/", "=")
    return library.held_folder / f"{name}={held.reason}"
