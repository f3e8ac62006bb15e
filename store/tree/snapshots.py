"""Encode and read the snapshots at `snapshots/DEVICE/ID.json`, and `auto.json` beside them."""

import json
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from cly.store.errors import ClyError, FormatTooNew
from cly.store.system.encoding import decode_text
from cly.store.system.times import parse_time

if TYPE_CHECKING:
    from cly.store.library import Library

SCHEMA = 1
FOLDER = "snapshots"
AUTO = "auto"


class ResumeOptions(Struct, frozen=True):
    args: tuple[str, ...] = ()
    omitted_flags: tuple[str, ...] = ()  # by name: a restore refuses a record that has any
    permissions: str = "known"  # `unknown` where the run's flags were never seen


class SavedRun(Struct, frozen=True, kw_only=True):
    """This is one window. Nothing here is trusted until `seal` shows that this machine wrote it."""

    run_id: str = ""
    profile: str = ""
    kind: str
    directory: str
    home_relative: str | None = None  # the directory below the home, with slashes
    bypass: bool = False
    session_id: str | None = None
    native_root: str | None = None
    fresh: bool = False  # nothing was said in it yet, so it reopens as a new conversation
    process: str = ""
    resume_options: ResumeOptions | None = None  # None in the original cly's older snapshots
    seal: str = ""


class Snapshot(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    snapshot_id: str
    created: str
    host: str = ""
    device: str = ""
    home: str = ""
    reason: str = "manual"  # or auto, recovery (before a reload), imported
    sequence: int = 0  # rises with each snapshot of a device, whatever its clock does
    sessions: tuple[SavedRun, ...]


class SnapshotDamaged(ClyError):
    code = "snapshot-damaged"

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path}: {cause}.", hint="Choose another from `cly snapshot list`.")


def snapshot_path(device: str, snapshot_id: str) -> str:
    return f"{FOLDER}/{device}/{snapshot_id}.json"


def encode_snapshot(snapshot: Snapshot) -> bytes:
    # Through `json`, which can write the lone surrogates of a path that is not UTF-8.
    return json.dumps(msgspec.to_builtins(snapshot), indent=2).encode() + b"\n"


def decode_snapshot(path: str, data: bytes) -> Snapshot:
    """Decode a snapshot's file. `path` names the file in an error."""
    try:
        fields = json.loads(decode_text(data))
        schema = fields.get("schema") if isinstance(fields, dict) else None
        if isinstance(schema, int) and schema > SCHEMA:
            raise FormatTooNew(path, schema)
        snapshot = msgspec.convert(fields, Snapshot)
        return msgspec.structs.replace(snapshot, created=parse_time(snapshot.created))
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise SnapshotDamaged(path, str(error)) from None


def read_snapshots(library: "Library") -> tuple[list[Snapshot], dict[str, ClyError]]:
    """Return every device's snapshots, the newest first, and by path those that cannot be read."""
    snapshots = []
    failures: dict[str, ClyError] = {}
    for path, blob in library.walk(FOLDER):
        device, _, name = path.removeprefix(f"{FOLDER}/").partition("/")
        try:
            snapshot = decode_snapshot(path, library.objects.read(blob))
        except (SnapshotDamaged, FormatTooNew) as error:
            failures[path] = error
            continue
        snapshot_id = name.removesuffix(".json")
        snapshots.append(msgspec.structs.replace(snapshot, device=device, snapshot_id=snapshot_id))
    return sorted(snapshots, key=lambda one: (one.created, one.sequence), reverse=True), failures
