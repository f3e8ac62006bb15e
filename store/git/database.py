"""Reading a repository's objects, however git or cly has packed them."""

from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cly.store.errors import LibraryDamaged
from cly.store.files import make_private_folder

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

# dulwich maps packs, and each page that it touches counts as our memory until they are closed.
_MOST_MAPPED_BYTES = 48 << 20
_MAPPED_BY_A_READ = 64 << 10


class Database:
    """Imports dulwich at the first read, which a capture with nothing new never makes."""

    def __init__(self, git_folder: Path) -> None:
        self.git_folder = git_folder
        self.pack_folder = git_folder / "objects" / "pack"
        self._opened: DiskObjectStore | None = None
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
        """The complete packs: those that have an index."""
        found = self.pack_folder.glob("*.pack")
        return sorted(pack for pack in found if pack.with_suffix(".idx").exists())

    def packed_ids(self) -> Container[str]:
        """The ids in today's packs. Unlike a read, a miss does not scan the folder again."""
        return _PackedIds(self) if self.packs() else frozenset()

    def scratch(self) -> Path:
        """For temporary files of whoever holds the library's lock; the next holder clears it."""
        folder = self.git_folder / "cly-scratch"
        make_private_folder(folder)
        return folder

    def store(self) -> "DiskObjectStore":
        if self._opened is None:
            from dulwich.object_store import DiskObjectStore

            self._opened = DiskObjectStore(self.git_folder / "objects")
        return self._opened

    def close(self) -> None:
        if self._opened is not None:
            with suppress(BufferError):  # The traceback of a failed read still has a pack mapped.
                self._opened.close()
            self._opened = None

    def _get(self, oid: str) -> tuple[int, bytes]:
        from dulwich.objects import RawObjectID

        if self._mapped > _MOST_MAPPED_BYTES:
            self.close()
            self._mapped = 0
        kind, data = self.store().get_raw(RawObjectID(bytes.fromhex(oid)))
        self._mapped += _MAPPED_BY_A_READ + len(data) // 2
        return kind, data


class _PackedIds:
    """Searches the sorted names of each version 2 index in place."""

    _NAMES_AT = 8 + 256 * 4

    def __init__(self, database: Database) -> None:
        import mmap
        import struct

        self._indexes = []
        for pack in database.packs():
            try:
                with pack.with_suffix(".idx").open("rb") as file:
                    index = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                if index[:8] == b"\xfftOc\0\0\0\2":
                    self._indexes.append((index, (0, *struct.unpack_from(">256L", index, 8))))
            except (OSError, ValueError, struct.error):
                continue  # Its objects are then stored a second time, which is safe.

    def __contains__(self, oid: object) -> bool:
        raw = bytes.fromhex(str(oid))
        first, names_at = raw[0], self._NAMES_AT
        return any(
            index.find(raw, names_at + 20 * fan[first], names_at + 20 * fan[first + 1]) >= 0
            for index, fan in self._indexes
        )
