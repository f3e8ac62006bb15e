"""Cut a file into pages by its content, and name the pages in a tree."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cly.store.git.deflate import crc32
from cly.store.git.objects import BLOB, TREE, Node, Readable, Writable, read_tree, write_tree

# These sizes and the cutting rule are part of the format: every device must cut alike.
NATIVE_PAGE_BYTES = 64 << 10
PROSE_PAGE_BYTES = 32 << 10
_FOLDER_WIDTH = 256


class Mark(NamedTuple):
    """This is a position in a paged file: so many whole pages, and so many bytes of the next."""

    pages: int = 0
    extra: int = 0


class PageWriter:
    """This writer cuts a file into pages at line ends.

    Once a page is half full, each line ends it with a chance that grows with its length.

    The chance comes from the line's own checksum, so the cuts do not depend on how the file was
    fed, and fall back into step after an insertion.
    """

    def __init__(self, objects: Writable, page_bytes: int) -> None:
        self._objects = objects
        self._half = page_bytes // 2
        self._most = page_bytes * 4
        self._pages: list[str] = []
        self._open: list[bytes] = []
        self._open_bytes = 0

    def resume(self, pages: Sequence[str], mark: Mark) -> None:
        """Continue an earlier file from `mark`."""
        self._pages = list(pages[: mark.pages])
        if mark.extra:
            self._open = [self._objects.read(pages[mark.pages])[: mark.extra]]
            self._open_bytes = mark.extra

    def mark(self) -> Mark:
        return Mark(len(self._pages), self._open_bytes)

    def write(self, chunk: bytes) -> None:
        """Add whole lines. Only a file's last chunk may end without a newline."""
        view, start = memoryview(chunk), 0
        while end := self._next_cut(chunk, view, start):
            page = view[start:end]
            self._close_page(b"".join([*self._open, page]) if self._open else page)
            start = end
        if start < len(chunk):
            self._open.append(chunk[start:])
            self._open_bytes += len(chunk) - start

    def close(self) -> list[str]:
        if self._open:
            self._close_page(b"".join(self._open))
        return self._pages

    def _next_cut(self, chunk: bytes, view: memoryview, start: int) -> int:
        half, find = self._half, chunk.find
        page_start = start - self._open_bytes
        half_full = max(start, page_start + half - 1)
        line = max(start, chunk.rfind(b"\n", start, half_full) + 1)
        while end := find(b"\n", line) + 1:
            if crc32(view[line:end]) % half < end - line or end - page_start >= self._most:
                break
            line = end
        return end

    def _close_page(self, page: bytes | memoryview) -> None:
        self._pages.append(self._objects.add(BLOB, page))
        self._open, self._open_bytes = [], 0


def write_pages(objects: Writable, pages_by_suffix: Mapping[str, Sequence[str]]) -> str:
    """Write and return the tree FOLDER/NUMBER+SUFFIX of one or more paged files."""
    folders: dict[int, dict[str, Node]] = {}
    for suffix, pages in pages_by_suffix.items():
        for number, oid in enumerate(pages):
            folder, position = divmod(number, _FOLDER_WIDTH)
            folders.setdefault(folder, {})[f"{position:04}{suffix}"] = Node(BLOB, oid)
    trees = {f"{n:04}": Node(TREE, write_tree(objects, entries)) for n, entries in folders.items()}
    return write_tree(objects, trees)


def list_pages(objects: Readable, tree: str, suffix: str = "") -> list[str]:
    """Return the ids of a paged file's pages, in order."""
    return list(page_paths(objects, tree, suffix).values())


def page_paths(objects: Readable, tree: str, suffix: str = "") -> dict[str, str]:
    """Return the id of each page by its path in the tree, in order."""
    folders = read_tree(objects, tree)
    return {
        f"{folder}/{name}": node.oid
        for folder in sorted(folders, key=lambda name: (len(name), name))
        for name, node in read_tree(objects, folders[folder].oid).items()
        if name.endswith(suffix)
    }
