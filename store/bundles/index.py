"""Index a store of bundles with small entries, each under a key of its own."""

import hashlib
from urllib.parse import quote

import msgspec

from cly.store.bundles.manifest import FORMAT, Manifest
from cly.store.model import Session

INDEX = "index"
BY_BRANCH = "index/branch"
ENCRYPTED = "index/encrypted"

# `branch_folder` encodes a tilde, so no branch has these names.
_NO_BRANCH = "~none"
_HASHED = "~"
_LONGEST_FOLDER = 200


class Summary(msgspec.Struct, frozen=True):
    """This says what a listing shows of one session."""

    agent: str
    session_id: str
    title: str
    directory: str | None
    branch: str | None
    started: str | None
    updated: str | None
    message_count: int
    host: str | None


class IndexEntry(msgspec.Struct, frozen=True):
    format: int
    ref: str
    sessions: tuple[Summary, ...]


def summarize(session: Session) -> Summary:
    shared = {name: getattr(session, name) for name in Summary.__struct_fields__ if name != "host"}
    return Summary(**shared, host=session.origin.host if session.origin else None)


def branch_folder(branch: str | None) -> str:
    """Return a branch's index folder.

    Any branch gets one path segment, and `feature/foo` stays apart from `feature-foo`.
    """
    if not branch:
        return f"{BY_BRANCH}/{_NO_BRANCH}"
    name = quote(branch, safe="", errors="replace").replace("~", "%7E")
    if name.endswith("."):
        name = name[:-1] + "%2E"
    if len(name) > _LONGEST_FOLDER:
        name = _HASHED + hashlib.sha256(name.encode()).hexdigest()
    return f"{BY_BRANCH}/{name}"


def entries_for(ref: str, manifest: Manifest) -> dict[str, bytes]:
    """Return a bundle's entries by key. The one key of an encrypted bundle names no branch."""
    groups: dict[str, list[Summary]] = {}
    for session in manifest.sessions:
        folder = ENCRYPTED if manifest.recipients else branch_folder(session.branch)
        groups.setdefault(f"{folder}/{ref}", []).append(summarize(session))
    return {
        key: msgspec.json.encode(IndexEntry(FORMAT, ref, tuple(sessions))) + b"\n"
        for key, sessions in sorted(groups.items())
    }


def decode_entry(key: str, data: bytes) -> IndexEntry | None:
    """Decode an index entry, or return None if it is damaged, misplaced or of a newer format."""
    try:
        entry = msgspec.json.decode(data, type=IndexEntry)
    except (ValueError, RecursionError):
        return None
    return entry if entry.format == FORMAT and entry.ref == ref_in(key) else None


def ref_in(key: str) -> str:
    return key.rpartition("/")[2]
