"""Keep local copies of the exact bytes that were given to a writer, until they are verified."""

import hashlib
import shutil
from pathlib import Path

from cly.publish.vault.vault import Staged, Vault
from cly.store.system.files import write_atomic


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


class Stage:
    """This holds the files of one note.

    Each is named by its own hash, so a damaged one is never reused.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def prepared(self, vault: Vault, draft: bytes, path: str) -> Staged:
        """Return the draft as the vault wants it. A retry gets the bytes of the first try."""
        label = fingerprint(draft)
        if earlier := self.uploads(label):
            return earlier[0]
        return self._keep(vault.prepare(self.copy(draft), path), label)

    def copy(self, data: bytes) -> Staged:
        return self._keep(data, "copy")

    def uploads(self, label: str = "?" * 24) -> list[Staged]:
        """Return what `prepared` has returned before."""
        found = (Staged(file.read_bytes(), file) for file in self._folder.glob(f"{label}-*.md"))
        return [note for note in found if note.file.stem.endswith(fingerprint(note.data))]

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _keep(self, data: bytes, label: str) -> Staged:
        file = self._folder / f"{label}-{fingerprint(data)}.md"
        write_atomic(file, data, durable=False)
        return Staged(data, file)
