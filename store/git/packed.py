"""Read the objects of a pack as cly writes them: whole, or as a delta that names its base."""

from collections.abc import Iterable
from contextlib import suppress
from mmap import mmap
from pathlib import Path

from cly.store.git.batch import ID_BYTES, LONGEST_CHAIN, REF_DELTA, entry_header
from cly.store.git.deflate import InflateError, inflate
from cly.store.git.index import PackIndex, map_file
from cly.store.git.objects import BLOB, COMMIT, TREE

_LONGEST_HEADER = 10
_KEPT_BASES, _LARGEST_KEPT_BASE = 128, 256 << 10


class Packed:
    """This reads the objects in some packs. One whose index cannot be read counts as empty."""

    def __init__(self, packs: Iterable[Path]) -> None:
        self._indexes = []
        self._contents: dict[Path, mmap] = {}
        self._bases: dict[str, tuple[int, bytes]] = {}  # the most recently used last
        for pack in packs:
            with suppress(OSError, ValueError):
                self._indexes.append(PackIndex(pack))

    def __contains__(self, oid: object) -> bool:
        name = bytes.fromhex(str(oid))
        return any(index.offset_of(name) is not None for index in self._indexes)

    def read(self, oid: str, depth: int = 0) -> tuple[int, bytes] | None:
        """Return its kind and content, or None if it is absent, damaged or a delta by offset."""
        if found := self._bases.get(oid):
            return found
        name = bytes.fromhex(oid)
        for index in self._indexes:
            if offset := index.offset_of(name):
                with suppress(OSError, ValueError, IndexError, InflateError):
                    return self._object_at(index.pack, offset, depth)
        return None

    def _object_at(self, pack: Path, offset: int, depth: int) -> tuple[int, bytes] | None:
        if pack not in self._contents:
            self._contents[pack] = map_file(pack)
        content = self._contents[pack]
        kind, size, length = entry_header(content[offset : offset + _LONGEST_HEADER])
        if kind not in (BLOB, TREE, COMMIT, REF_DELTA):
            return None
        start = offset + length + (ID_BYTES if kind == REF_DELTA else 0)
        # An entry does not state its length, but no compressor grows its input by this much.
        data = inflate(memoryview(content)[start : start + 2 * size + 1024])
        if len(data) != size:
            return None
        if kind != REF_DELTA:
            return kind, data
        return self._applied(content[offset + length : start].hex(), data, depth)

    def _applied(self, oid: str, delta: bytes, depth: int) -> tuple[int, bytes] | None:
        from dulwich.errors import ApplyDeltaError
        from dulwich.pack import apply_delta

        if depth > LONGEST_CHAIN or not (base := self.read(oid, depth + 1)):
            return None
        self._bases.pop(oid, None)
        if len(base[1]) <= _LARGEST_KEPT_BASE:
            self._bases[oid] = base
        if len(self._bases) > _KEPT_BASES:
            del self._bases[next(iter(self._bases))]
        with suppress(ApplyDeltaError):
            return base[0], b"".join(apply_delta(base[1], delta))
        return None
