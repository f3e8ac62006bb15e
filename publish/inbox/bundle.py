"""Read and write an inbox's folder: its queues, and the record of what was ever put in them."""

import hashlib
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from cly.ingest.agents.catalog import canonical_agent
from cly.publish.inbox.entries import keys_in
from cly.store.config.locations import state_home
from cly.store.errors import ClyError, FormatTooNew
from cly.store.system.encoding import decode_text, text_encoding
from cly.store.system.files import remove_drafts, write_atomic
from cly.store.system.locks import locked
from cly.store.tree.layout import safe_name

T = TypeVar("T")

_FORMAT = 1
_STATE = ".cly-inbox.json"
_SAMEMIND_STATE = ".samemind-capture-state.json"


class _Versioned(msgspec.Struct):
    format: int = _FORMAT


class _State(_Versioned):
    captured: list[str] = []


class _SamemindEngine(msgspec.Struct):
    captured: list[str] = []


class _SamemindState(msgspec.Struct):
    engines: dict[str, _SamemindEngine] = {}


class Bundle:
    def __init__(self, root: str) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        if os.path.lexists(self.root) and not self.root.is_dir():
            raise _unusable(f"{self.root} is not a folder")

    def lock(self) -> AbstractContextManager[None]:
        name = f"inbox-{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:12]}.lock"
        busy = ClyError(
            "Another cly command is writing to this inbox.", hint="Try again.", code="busy"
        )
        return locked(os.path.join(state_home(), name), wait=120, busy=busy)

    def queue(self, agent: str) -> Path:
        return self._inside(f"inbox/{safe_name(agent)}.md")

    def recorded(self) -> set[str]:
        """Return the keys of all entries ever made, also of those that were curated away since."""
        version = self._decode(_STATE, _Versioned).format
        if version > _FORMAT:
            raise FormatTooNew(str(self.root / _STATE), version)
        return set(self._decode(_STATE, _State).captured)

    def queued(self, agent: str) -> set[str]:
        """Return the keys in a queue. After a crash it has entries that were not recorded."""
        path = self.queue(agent)
        return keys_in(decode_text(_read(path), guess_for=str(path)))

    def captured_by_samemind(self) -> dict[str, set[str]]:
        """Return the session ids and diary paths that samemind has captured, by agent."""
        engines = self._decode(_SAMEMIND_STATE, _SamemindState).engines
        return {canonical_agent(name): set(engine.captured) for name, engine in engines.items()}

    def append(self, agent: str, entries: Sequence[str]) -> None:
        """Add entries to an agent's queue.

        What is there stays byte for byte; what is added follows its encoding and line ends.
        """
        path = self.queue(agent)
        old = _read(path)
        encoding = text_encoding(old, may_guess=True)
        before = old.decode(encoding)
        opening = (
            ("" if before.endswith("\n") else "\n") if old else f"# Inbox: {safe_name(agent)}\n"
        )
        added = "\n".join([opening, *entries])
        added = added.replace("\n", "\r\n") if "\r\n" in before else added
        _replace(path, old + added.encode(encoding, "xmlcharrefreplace"))

    def record(self, keys: Iterable[str]) -> None:
        state = msgspec.json.encode(_State(captured=sorted(keys)))
        _replace(self._inside(_STATE), msgspec.json.format(state) + b"\n")

    def _inside(self, name: str) -> Path:
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(self.root):
            raise _unusable(f"{self.root / name} leads out of {self.root} through a link")
        if os.path.lexists(path) and not path.is_file():
            raise _unusable(f"{path} is not a file")
        if os.path.lexists(path.parent) and not path.parent.is_dir():
            raise _unusable(f"{path.parent} is not a folder")
        return path

    def _decode(self, name: str, shape: type[T]) -> T:
        path = self._inside(name)
        try:
            text = decode_text(path.read_bytes()) if path.exists() else "{}"
            return msgspec.json.decode(text, type=shape)
        except (ValueError, RecursionError) as error:
            raise ClyError(
                f"{self.root / name} cannot be read: {error}.",
                hint="Mend it. If you delete it, entries that were curated away come back.",
                code="inbox-state-invalid",
            ) from None


def _read(path: Path) -> bytes:
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def _replace(path: Path, data: bytes) -> None:
    remove_drafts(path.parent)
    write_atomic(path, data, mode=stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600)


def _unusable(cause: str) -> ClyError:
    return ClyError(f"{cause}.", hint="Correct --into. Nothing was written.", code="inbox-unusable")
