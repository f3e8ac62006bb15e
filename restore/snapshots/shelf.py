"""Save a snapshot, list the saved ones, and choose one by a selector."""

import os
import platform
import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from cly.restore.snapshots.records import without_secrets
from cly.restore.snapshots.seal import sealed
from cly.store.config.device import device_id
from cly.store.config.locations import home, state_home
from cly.store.errors import ClyError, FormatTooNew, NothingSelected
from cly.store.library import Library
from cly.store.system.files import names_in
from cly.store.system.times import now, parse_time
from cly.store.tree.layout import is_portable, safe_name
from cly.store.tree.snapshots import (
    AUTO,
    SavedRun,
    Snapshot,
    SnapshotDamaged,
    decode_snapshot,
    encode_snapshot,
    read_snapshots,
    snapshot_path,
)


class Shelf(NamedTuple):
    snapshots: list[Snapshot]  # the newest first
    failures: dict[str, ClyError]  # by path


def read_shelf(library: Library) -> Shelf:
    """Return the library's snapshots, and those of the original cly that are not imported yet."""
    snapshots, failures = read_snapshots(library)
    known = {snapshot.snapshot_id for snapshot in snapshots}
    folder = os.path.join(state_home(), "snapshots")
    for name in names_in(folder):
        stem, suffix = os.path.splitext(name)
        snapshot_id = stem if is_portable(stem.lower()) else safe_name(stem)
        path = os.path.join(folder, name)
        if suffix.lower() == ".json" and snapshot_id not in known and os.path.isfile(path):
            try:
                snapshots.append(_read_original(path, snapshot_id))
            except (SnapshotDamaged, FormatTooNew) as error:
                failures[path] = error
    snapshots.sort(key=lambda one: (one.created, one.sequence), reverse=True)
    return Shelf(snapshots, failures)


def save(library: Library, records: Sequence[SavedRun], reason: str = "manual") -> Snapshot:
    """Commit a dated snapshot, and with it the original cly's that the library lacks."""
    with library.transaction() as transaction:
        shelf, device, created = read_shelf(library), device_id(), now()
        sequence = max((one.sequence for one in shelf.snapshots if _is_dated_here(one)), default=0)
        snapshot_id = f"{created[:19].replace(':', '')}Z-{os.urandom(4).hex()}"
        snapshot = _new(snapshot_id, created, reason, sequence + 1, records)
        originals = [_imported(one) for one in shelf.snapshots if is_original(one)]
        for one in (*originals, snapshot):
            transaction.write(snapshot_path(device, one.snapshot_id), encode_snapshot(one))
        transaction.commit(_subject("Snapshot", records))
    return snapshot


def read_checkpoint(library: Library) -> Snapshot | None:
    path = snapshot_path(device_id(), AUTO)
    data = library.read(path)
    return None if data is None else decode_snapshot(path, data)


def replace_checkpoint(library: Library, records: Sequence[SavedRun]) -> tuple[Snapshot, bool]:
    """Return the checkpoint, and whether it had to change."""
    if (old := _usable_checkpoint(library)) and _content(old.sessions) == _content(records):
        return old, False
    with library.transaction() as transaction:
        old = _usable_checkpoint(library)
        snapshot = _new(AUTO, now(), AUTO, (old.sequence if old else 0) + 1, records)
        transaction.write(snapshot_path(snapshot.device, AUTO), encode_snapshot(snapshot))
        transaction.commit(_subject("Checkpoint", records))
    return snapshot, True


def select(shelf: Shelf, selector: str) -> Snapshot:
    """Select by `latest`, a UTC date, `auto` or an id's start, each with an optional `DEVICE/`."""
    named = re.fullmatch(r"([0-9a-f]{16})/(.+)", selector.strip())
    device, word = named.groups() if named else ("", selector.strip())
    word = word.lower() if word.lower() in ("latest", AUTO) else word
    pool = [one for one in shelf.snapshots if one.device == device or not device]
    prefix = "" if word == "latest" else _day(word) or word
    if word == "latest" or _day(word):
        dated = [one for one in pool if one.snapshot_id != AUTO]
        found = _newest([one for one in dated if one.created.startswith(prefix)])
    elif word == AUTO:
        found = _newest([one for one in pool if one.snapshot_id == AUTO])
    else:
        found = _by_id(pool, word)
    _refuse_if_damaged(shelf, prefix, found)
    if not found:
        hint = "See `cly snapshot list`."
        if word in ("latest", AUTO):
            raise NothingSelected(f"There is no {word} snapshot.", hint=hint, code="no-snapshot")
        raise ClyError(f"No snapshot matches {selector!r}.", hint=hint, code="snapshot-not-found")
    return found


def is_original(snapshot: Snapshot) -> bool:
    """Return whether it is a file that the original cly left, and is in no library."""
    return not snapshot.device


def is_from_here(snapshot: Snapshot) -> bool:
    if is_original(snapshot):
        return snapshot.host.lower() == platform.node().lower()
    return snapshot.device == device_id()


def _day(word: str) -> str | None:
    try:
        return None if re.search(r"\dT\d|:|^[\w-]{,7}$", word) else parse_time(word)[:10]
    except ValueError:
        return None


def _newest(snapshots: list[Snapshot]) -> Snapshot | None:
    """Return the newest snapshot, preferring this machine's own to another's."""
    own = [one for one in snapshots if is_from_here(one)]
    if own:
        return max(own, key=lambda one: (one.sequence, one.created))
    return snapshots[0] if snapshots else None


def _by_id(snapshots: list[Snapshot], word: str) -> Snapshot | None:
    word = word.lower()
    exact = [one for one in snapshots if one.snapshot_id.lower() == word]
    found = exact or [one for one in snapshots if word and one.snapshot_id.lower().startswith(word)]
    if len({one.snapshot_id for one in found}) > 1:
        hint = "Give the whole id, from `cly snapshot list`."
        raise ClyError(f"{len(found)} snapshots match.", hint=hint, code="snapshot-ambiguous")
    return _newest(found)


def _refuse_if_damaged(shelf: Shelf, prefix: str, found: Snapshot | None) -> None:
    """Refuse a damaged snapshot, since opening an older one instead would hide the damage."""
    for path, error in shelf.failures.items():
        name = os.path.basename(path).removesuffix(".json")
        is_meant = name.lower().startswith(prefix.lower()) and (name == AUTO) == (prefix == AUTO)
        is_ours = os.path.isabs(path) or f"/{device_id()}/" in path
        if is_meant and (not found or (is_ours and name >= found.snapshot_id)):
            raise error


def _read_original(path: str, snapshot_id: str) -> Snapshot:
    try:
        with open(path, "rb") as file:
            snapshot = decode_snapshot(path, file.read())
    except OSError as error:
        raise SnapshotDamaged(path, str(error.strerror)) from None
    return msgspec.structs.replace(
        snapshot, snapshot_id=snapshot_id, reason="imported", device="", sequence=0
    )


def _imported(snapshot: Snapshot) -> Snapshot:
    from cly.ingest.redaction import Redactor

    redact = Redactor.configured().text
    records = tuple(without_secrets(record, redact) for record in snapshot.sessions)
    return msgspec.structs.replace(
        snapshot,
        device=device_id(),
        sessions=tuple(map(sealed, records)) if is_from_here(snapshot) else records,
    )


def _new(
    snapshot_id: str, created: str, reason: str, sequence: int, records: Sequence[SavedRun]
) -> Snapshot:
    return Snapshot(
        snapshot_id=snapshot_id,
        created=created,
        host=platform.node(),
        device=device_id(),
        home=home(),
        reason=reason,
        sequence=sequence,
        sessions=tuple(map(sealed, records)),
    )


def _usable_checkpoint(library: Library) -> Snapshot | None:
    try:
        return read_checkpoint(library)
    except SnapshotDamaged:
        return None


def _is_dated_here(snapshot: Snapshot) -> bool:
    return snapshot.snapshot_id != AUTO and is_from_here(snapshot)


def _content(records: Sequence[SavedRun]) -> list[str]:
    """Return what a restore would do, which stays the same when only the processes are new."""
    bare = (msgspec.structs.replace(one, run_id="", process="", seal="") for one in records)
    return sorted(map(repr, bare))


def _subject(verb: str, records: Sequence[SavedRun]) -> str:
    return f"{verb} {len(records)} running {'agent' if len(records) == 1 else 'agents'}"
