"""Read a repository's objects, however git or cly has packed them."""

from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cly.store.errors import LibraryDamaged
from cly.store.git.packed import Packed
from cly.store.system.files import is_apple_double, make_private_folder

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

# Packs are mapped, and each page that a read touches counts as our memory until they are closed.
_MOST_MAPPED_BYTES = 48 << 20
_MAPPED_BY_A_READ = 64 << 10


class Database:
    """This is a repository's objects.

    Reading leaves to dulwich what only git writes: loose objects and deltas by offset.
    """

    def __init__(self, git_folder: Path) -> None:
        self.git_folder = git_folder
        self.pack_folder = git_folder / "objects" / "pack"
        self._opened: DiskObjectStore | None = None
        self._packed: Packed | None = None
        self._mapped = 0

    def read(self, oid: str) -> bytes:
        return self.read_typed(oid)[1]

    def read_typed(self, oid: str) -> tuple[int, bytes]:
        try:
            return self._get(oid)
        except Exception:
            self.close()  # Another command may have replaced a pack under us.
        try:
            return self._get(oid)
        except KeyError:
            raise LibraryDamaged(f"Object {oid} is missing from the library.") from None
        except (PermissionError, MemoryError):
            raise
        except Exception as error:  # Damage makes dulwich raise nearly any type.
            raise LibraryDamaged(f"Object {oid} cannot be read: {error}.") from None

    def packs(self) -> list[Path]:
        """Return the complete packs: those that have an index."""
        return [pack for pack in self.pack_files() if pack.with_suffix(".idx").exists()]

    def pack_files(self) -> list[Path]:
        """Return every pack, with an index or without."""
        return sorted(p for p in self.pack_folder.glob("*.pack") if not is_apple_double(p.name))

    def packed_ids(self) -> Container[str]:
        """Return the ids in today's packs. Unlike a read, a miss does not scan the folder again."""
        return Packed(self.packs())

    def scratch(self) -> Path:
        """Return the folder for temporary files of whoever holds the library's lock.

        The next holder clears it.
        """
        folder = self.git_folder / "cly-scratch"
        make_private_folder(folder)
        return folder

    def close(self) -> None:
        self._packed = None
        if self._opened is not None:
            with suppress(BufferError):  # The traceback of a failed read still has a pack mapped.
                self._opened.close()
            self._opened = None

    def _get(self, oid: str) -> tuple[int, bytes]:
        if self._mapped > _MOST_MAPPED_BYTES:
            self.close()
            self._mapped = 0
        found = self._packed and self._packed.read(oid)
        if not found and not (self._packed and oid in self._packed):
            self._packed = Packed(self.packs())
            found = self._packed.read(oid)
        kind, data = found or self._get_any(oid)
        self._mapped += _MAPPED_BY_A_READ + len(data) // 2
        return kind, data

    def _get_any(self, oid: str) -> tuple[int, bytes]:
        from dulwich.object_store import DiskObjectStore
        from dulwich.objects import RawObjectID

        if self._opened is None:
            self._opened = DiskObjectStore(self.git_folder / "objects")
        return self._opened.get_raw(RawObjectID(bytes.fromhex(oid)))
