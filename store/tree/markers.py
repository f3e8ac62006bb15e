"""Define the files that order an erasure or a redaction, and travel with the history."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from cly.store.errors import FormatTooNew, LibraryDamaged
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import EMPTY_TREE, TREE, Node, Readable, Writable, walk_blobs
from cly.store.transaction import Transaction
from cly.store.tree.folders import subfolders
from cly.store.tree.layout import session_key
from cly.store.tree.union import sequence_of, unite

TOMBSTONES, REPRIEVES, REDACTIONS = FOLDERS = ("tombstones", "reprieves", "redactions")

_FORMAT = 1


class Tombstone(msgspec.Struct, frozen=True, kw_only=True):
    """This is the marker of an erased session.

    A reprieve has the same form, and lifts the tombstones up to its sequence.
    """

    format: int = _FORMAT
    agent: str
    session_id: str
    sequence: int


class Redaction(msgspec.Struct, frozen=True, kw_only=True):
    """This says what each state of these sessions, and each review, became. It holds no rule."""

    format: int = _FORMAT
    sessions: tuple[str, ...] = ()
    objects: dict[str, str] = {}


class Markers(NamedTuple):
    """This holds the blob of each marker, by its path in its folder without `.json`."""

    tombstones: dict[str, str]
    reprieves: dict[str, str]
    redactions: dict[str, str]


def read_markers(objects: Readable, root: str) -> Markers:
    folders = subfolders(objects, root)
    files = (walk_blobs(objects, folders.get(name, EMPTY_TREE)) for name in FOLDERS)
    return Markers(*({path.removesuffix(".json"): oid for path, oid in each} for each in files))


def epoch_of(objects: Readable, root: str) -> str:
    """Return a name for a root's set of markers.

    Histories with the same epoch were filtered alike.
    """
    folders = subfolders(objects, root)
    named = [f"{name} {folders[name]}\n" for name in FOLDERS if name in folders]
    return hashlib.sha256("".join(named).encode()).hexdigest()[:16] if named else ""


def unite_markers(objects: Writable, one: str, other: str) -> str:
    """Return a root with only the markers of two roots, less the tombstones that were lifted."""
    editor = TreeEditor(objects, EMPTY_TREE)
    for root in (one, other):
        for name, oid in subfolders(objects, root).items():
            if name in FOLDERS:
                node = Node(TREE, oid)
                editor.set(name, unite(objects, editor.get(name) or node, node))
    markers = read_markers(objects, editor.write())
    for key in markers.tombstones.keys() & markers.reprieves.keys():
        lifted = sequence_of(objects, markers.reprieves[key])
        if sequence_of(objects, markers.tombstones[key]) <= lifted:
            editor.set(f"{TOMBSTONES}/{key}.json", None)
    return editor.write()


def tombstone_file(transaction: Transaction, agent: str, session_id: str) -> tuple[str, bytes]:
    """Return the path and content of a tombstone that no reprieve so far lifts."""
    name = f"{session_key(agent, session_id)}.json"
    reprieve = transaction.tree.get(f"{REPRIEVES}/{name}")
    sequence = sequence_of(transaction.objects, reprieve.oid) + 1 if reprieve else 1
    tombstone = Tombstone(agent=agent, session_id=session_id, sequence=sequence)
    return f"{TOMBSTONES}/{name}", msgspec.json.encode(tombstone) + b"\n"


def lift_tombstone(transaction: Transaction, agent: str, session_id: str) -> None:
    name = f"{session_key(agent, session_id)}.json"
    if tombstone := transaction.read(f"{TOMBSTONES}/{name}"):
        transaction.write(f"{REPRIEVES}/{name}", tombstone)
        transaction.remove(f"{TOMBSTONES}/{name}")


def read_tombstone(objects: Readable, blob: str) -> Tombstone:
    try:
        return msgspec.json.decode(objects.read(blob), type=Tombstone)
    except (ValueError, RecursionError) as error:
        raise LibraryDamaged(f"A tombstone cannot be read: {error}.") from None


def redaction_file(sessions: set[str], objects: Mapping[str, str]) -> tuple[str, bytes]:
    redaction = Redaction(sessions=tuple(sorted(sessions)), objects=dict(objects))
    data = msgspec.json.encode(redaction, order="deterministic") + b"\n"
    return f"{REDACTIONS}/{hashlib.sha256(data).hexdigest()[:16]}.json", data


def read_redaction(objects: Readable, blob: str) -> Redaction:
    try:
        redaction = msgspec.json.decode(objects.read(blob), type=Redaction)
    except (ValueError, RecursionError) as error:
        raise LibraryDamaged(f"A redaction cannot be read: {error}.") from None
    if redaction.format > _FORMAT:
        raise FormatTooNew("A redaction", redaction.format)
    return redaction
