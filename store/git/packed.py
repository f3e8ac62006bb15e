"""Reading the objects that lie whole in a pack, which is how cly writes nearly all of them."""

from collections.abc import Iterable
from contextlib import suppress
from mmap import mmap
from pathlib import Path

from cly.store.git.batch import entry_header
from cly.store.git.deflate import InflateError, inflate
from cly.store.git.index import PackIndex, map_file
from cly.store.git.objects import BLOB, COMMIT, TREE

_LONGEST_HEADER = 10


class Packed:
    """The objects in some packs. One whose index cannot be read counts as empty."""

    def __init__(self, packs: Iterable[Path]) -> None:
        self._indexes = []
        self._contents: dict[Path, mmap] = {}
        for pack in packs:
            with suppress(OSError, ValueError):
                self._indexes.append(PackIndex(pack))

    def __contains__(self, oid: object) -> bool:
        name = bytes.fromhex(str(oid))
        return any(index.offset_of(name) is not None for index in self._indexes)

    def whole(self, oid: str) -> tuple[int, bytes] | None:
        """Its kind and content. None for a delta, and for what is absent or damaged."""
        name = bytes.fromhex(oid)
        for index in self._indexes:
            if offset := index.offset_of(name):
                with suppress(OSError, ValueError, IndexError, InflateError):
                    return self._entry_at(index.pack, offset)
        return None

    def _entry_at(self, pack: Path, offset: int) -> tuple[int, bytes] | None:
        if pack not in self._contents:
            self._contents[pack] = map_file(pack)
        content = self._contents[pack]
        kind, size, length = entry_header(content[offset : offset + _LONGEST_HEADER])
        if kind not in (BLOB, TREE, COMMIT):
            return None
        start = offset + length
        # An entry does not state its length, but no compressor grows its input by this much.
        data = inflate(memoryview(content)[start : start + 2 * size + 1024])
        return (kind, data) if len(data) == size else None
