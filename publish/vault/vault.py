"""Define the contract between filing or publishing and the place that holds the notes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from cly.store.errors import ClyError

# A link may lead anywhere, so it counts as "other", like a device or a pipe.
NameKind = Literal["file", "folder", "other"]


class Staged(NamedTuple):
    """This holds the exact bytes of a note, and the local file that holds them."""

    data: bytes
    file: Path


class Vault(Protocol):
    """This is a place where notes are kept.

    Paths are relative to the vault, with slashes. Every failure is a ClyError or an OSError.
    """

    # cly writes and reads the notes itself, so what it sees is certain. Through a writer
    # program it sees only a mount, which may lag.
    is_direct: bool

    def listing(self, folder: str) -> Mapping[str, NameKind]:
        """Return what is in the folder ("" is the top); nothing, if there is no such folder."""

    def read(self, path: str) -> bytes | None:
        """Return the note, or None if there is none."""

    def prepare(self, draft: Staged, path: str) -> bytes:
        """Return the bytes that are to be uploaded for this draft, and change nothing."""
        return draft.data

    def upload(self, note: Staged, path: str, replacing: bytes | None) -> None:
        """Write the note, unless what is there can be seen to differ from `replacing`."""

    def check(self, note: Staged, path: str) -> None:
        """Return only if the vault holds exactly these bytes."""
        if self.read(path) != note.data:
            raise NotVerified(path)


class NotVerified(ClyError):
    code = "note-unverified"

    def __init__(self, path: str, detail: str = "") -> None:
        super().__init__(
            f"{path} in the vault does not match the staged note{detail and ': '}{detail}.",
            hint="Look at the note in the vault, then run the command again.",
        )


class NoteChanged(ClyError):
    code = "note-changed"

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} was changed by something else just now.", hint="Run the command again."
        )
