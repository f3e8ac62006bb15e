"""Remember which session each copy under a new id was made from.

A copy repeats what its original said, so a share gets it only where the original may be too.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from cly.store.config.locations import state_home
from cly.store.model import Session
from cly.store.system.files import write_atomic


class Original(NamedTuple):
    agent: str
    session_id: str
    owner: str | None


def note_original(agent: str, session_id: str, source: Session) -> None:
    """Call this before the copy is written, so that no capture finds it without its note."""
    original = Original(source.agent, source.session_id, source.owner)
    write_atomic(_path(agent, session_id), msgspec.json.encode(original))


def original_of(agent: str, session_id: str) -> Original | None:
    with suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(_path(agent, session_id).read_bytes(), type=Original)
    return None


def _path(agent: str, session_id: str) -> Path:
    name = hashlib.sha256(f"{agent}:{session_id}".encode(errors="replace")).hexdigest()[:32]
    return Path(state_home(), "originals", name)
