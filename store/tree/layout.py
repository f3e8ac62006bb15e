"""Define the paths of the committed tree, and names that are safe on every file system."""

import re

from cly.store.model import OWNER_MARK, Session

MANIFEST = "cly.json"
README = "README.md"
ATTRIBUTES = ".gitattributes"
LABELS = "labels"
SESSIONS = "sessions"
SESSION_FILE = "session.json"
PROSE = "prose"
NATIVE = "native"

_PLAIN = re.compile(r"[a-z0-9_](?:[a-z0-9_.-]{0,98}[a-z0-9_-])?")
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def is_portable(name: str) -> bool:
    """Tell whether every system keeps this file name as it is, and apart from all others."""
    is_reserved = WINDOWS_DEVICE.fullmatch(name) or name.endswith(".cly")
    return bool(_PLAIN.fullmatch(name)) and not is_reserved


def safe_name(name: str) -> str:
    """Return `name` if it is portable; otherwise its readable part, a plus sign and its hash."""
    if is_portable(name):
        return name
    import hashlib

    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:60] or "id"
    return f"{readable}+{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:12]}"


def session_folder(session: Session, variant: str = "") -> str:
    month = (session.started or "")[:7]
    month = month if re.fullmatch(r"[0-9]{4}-[0-9]{2}", month) else "undated"
    name = safe_name(session.session_id) + (f"~{variant}" if variant else "")
    return f"{SESSIONS}/{safe_name(session.agent)}/{month}/{owner_prefix(session.owner)}{name}"


def owner_prefix(owner: str | None) -> str:
    """Return the start of a teammate's folder, with which no folder of the user's own begins."""
    return f"{owner}{OWNER_MARK}" if owner else ""


def tombstone_path(agent: str, session_id: str) -> str:
    return f"tombstones/{session_key(agent, session_id)}.json"


def session_key(agent: str, session_id: str) -> str:
    return f"{safe_name(agent)}/{safe_name(session_id)}"
