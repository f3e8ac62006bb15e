"""Write notes to a folder on this machine."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cly.publish.vault.vault import NameKind, NoteChanged, Staged, Vault
from cly.store.config.locations import absolute
from cly.store.errors import ClyError
from cly.store.system.files import remove_drafts
from cly.store.system.files import replacing as replacing_file


class FolderVault(Vault):
    is_direct = True

    def __init__(self, root: str) -> None:
        self.root = Path(absolute(root))
        self._swept: set[Path] = set()
        if os.path.lexists(self.root) and not self.root.is_dir():
            raise ClyError(
                f"{self.root} is not a folder.",
                hint="Name the top folder of the vault.",
                code="vault-unavailable",
            )

    def listing(self, folder: str) -> Mapping[str, NameKind]:
        try:
            with os.scandir(self.root / folder) as children:
                return {child.name: _kind(child) for child in children}
        except (FileNotFoundError, NotADirectoryError):
            return {}

    def read(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except FileNotFoundError:
            return None

    def upload(self, note: Staged, path: str, replacing: bytes | None) -> None:
        target = self.root / path
        self._sweep(target.parent)
        with replacing_file(target) as out:
            out.write(note.data)
            if replacing is not None:
                with suppress(OSError):  # Some mounts have no modes.
                    os.chmod(out.name, stat.S_IMODE(target.stat().st_mode))
            if self.read(path) != replacing:
                raise NoteChanged(path)

    def _sweep(self, folder: Path) -> None:
        """Remove the temporary files of a command that was killed."""
        if folder not in self._swept:
            self._swept.add(folder)
            remove_drafts(folder)


def _kind(child: "os.DirEntry[str]") -> NameKind:
    if child.is_file(follow_symlinks=False):
        return "file"
    # Windows junctions lead away as links do.
    is_junction = (
        os.name == "nt"
        and getattr(child.stat(follow_symlinks=False), "st_reparse_tag", 0) == 0xA0000003
    )
    return "folder" if child.is_dir(follow_symlinks=False) and not is_junction else "other"
