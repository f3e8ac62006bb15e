"""Read a source file as chunks of whole lines, from where the last capture stopped."""

import codecs
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import msgspec

from cly.ingest.reader import SourceFile
from cly.ingest.scan import stamp
from cly.store.git.deflate import crc32
from cly.store.system.encoding import text_encoding
from cly.store.system.held_files import when_free

LONGEST_LINE = 256_000_000

_BLOCK_BYTES = 1 << 20
_EDGE_BYTES, _PROBE_BYTES, _PROBES = 32 << 10, 4 << 10, 16
_LONGEST_PEM = 64 << 10


class Position(msgspec.Struct, frozen=True, array_like=True):
    """This says how far a file was read, and how to tell whether it is still the same file."""

    stamp: str = ""
    inode: int = 0
    offset: int = 0  # 0 where reading cannot go on from the middle
    lines: int = 0
    fingerprint: int = 0
    lacks_newline: bool = False


@contextmanager
def open_regular(path: str) -> Iterator[BinaryIO]:
    """Open without blocking, in case a FIFO has taken the file's place since it was found."""
    no_wait = getattr(os, "O_NONBLOCK", 0)

    def opener(name: str, flags: int) -> int:
        return when_free(lambda: os.open(name, flags | no_wait))

    with open(path, "rb", opener=opener) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(0, "not a regular file", path)
        yield file


def is_log(file: SourceFile) -> bool:
    return file.format == "jsonl" and file.produce is None


def is_unchanged(file: SourceFile, position: Position) -> bool:
    if file.produce or not file.path:
        return file.settled
    return stamp(os.stat(file.path)) == position.stamp


def only_grew(file: SourceFile, position: Position) -> bool:
    """Tell whether what was read before is still there, judged by its two ends and by probes."""
    if not (is_log(file) and file.path and position.offset):
        return False
    with open_regular(file.path) as opened:
        status = os.fstat(opened.fileno())
        if stamp(status) == position.stamp:
            return True
        # A file that was touched and did not grow may have been edited between the probes.
        grew = status.st_size > position.offset and status.st_ino == position.inode
        if not grew or _fingerprint(opened, position.offset) != position.fingerprint:
            return False
        opened.seek(position.offset)
        return not position.lacks_newline or opened.read(2).startswith((b"\n", b"\r\n"))


class Chunks:
    """This holds the chunks of a file from `start`.

    After they are read, `position` says where to go on.
    """

    def __init__(
        self,
        file: SourceFile,
        start: Position,
        too_long: Callable[[int], None],
        budget: int | None = None,
    ) -> None:
        self.position = start
        self.line = start.lines + 1  # of the chunk that was yielded last
        self.offset = start.offset  # of that chunk too
        self.is_cut_short = False
        self._file = file
        self._too_long = too_long
        self._budget = budget
        self._lacks_newline = start.lacks_newline

    def __iter__(self) -> Iterator[bytes]:
        if self._file.produce:
            yield from self._whole_lines(self._file.produce())
            return
        assert self._file.path
        with open_regular(self._file.path) as opened:
            status = os.fstat(opened.fileno())
            encoding = self._seek_start(opened)
            blocks: Iterable[bytes] = iter(lambda: opened.read(_BLOCK_BYTES), b"")
            if encoding:
                self._budget = None
                texts = enumerate(codecs.iterdecode(blocks, encoding, "replace"))
                blocks = ((text if at else text.lstrip("\ufeff")).encode() for at, text in texts)
            yield from self._whole_lines(blocks)
            offset = self.offset if is_log(self._file) and not encoding else 0
            self.position = Position(
                "" if self.is_cut_short else stamp(status),
                status.st_ino,
                offset,
                self.line - 1,
                _fingerprint(opened, offset),
                self._lacks_newline,
            )

    def _seek_start(self, opened: BinaryIO) -> str | None:
        """Skip a BOM or a newline that came late; name the encoding if it is not UTF-8."""
        opened.seek(self.offset)
        start = opened.read(4)
        encoding = "utf-8" if self.offset else text_encoding(start)
        if not self.offset and start.startswith(codecs.BOM_UTF8):
            self.offset = len(codecs.BOM_UTF8)
        elif self._lacks_newline and b"\n" in start:
            self.offset += start.index(b"\n") + 1
            self._lacks_newline = False
        opened.seek(self.offset)
        return None if encoding == "utf-8" else encoding

    def _whole_lines(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        held: list[bytes | memoryview] = []
        held_bytes, first_offset = 0, self.offset
        for block in blocks:
            if held_bytes > LONGEST_LINE and (end := block.find(b"\n") + 1):
                self._too_long(self.line)
                self._advance(held_bytes + end, 1)
                block, held, held_bytes = block[end:], [], 0
            end = self._cut(block, held_bytes)
            if end:
                chunk = b"".join([*held, memoryview(block)[:end]])
                held, held_bytes = [], 0
                yield chunk
                # Three times as fast as bytes.count, which does not use memchr.
                self._advance(len(chunk), len(chunk) - len(chunk.replace(b"\n", b"")))
                del chunk
                if self._budget and self.offset - first_offset >= self._budget:
                    self.is_cut_short = True
                    return
            held_bytes += len(block) - end
            held = [*held, memoryview(block)[end:]] if held_bytes <= LONGEST_LINE else []
        if held_bytes > LONGEST_LINE:
            self._too_long(self.line)
        elif held_bytes:
            yield from self._last_line(b"".join(held))

    def _cut(self, block: bytes, held_bytes: int) -> int:
        """Return where to cut a block: after its last line, or before an unfinished PEM block.

        Redaction needs a PEM block whole.
        """
        if self._file.format == "text":
            begin = block.rfind(b"-----BEGIN", -_LONGEST_PEM)
            if begin >= 0 and block.find(b"-----END", begin) < 0 and held_bytes < _BLOCK_BYTES:
                return block.rfind(b"\n", 0, begin) + 1
        return block.rfind(b"\n") + 1

    def _last_line(self, line: bytes) -> Iterator[bytes]:
        """Yield the end of a file that has no final newline.

        A torn record waits for the next capture; one that lacks only its newline does not.
        """
        if self._file.format != "jsonl":
            yield line
            return
        # Where lines end in a bare CR, the whole file arrives here.
        lines = line.rstrip(b"\r").split(b"\r") if b"}\r{" in line else [line]
        if lines[-1].endswith(b"}") and _is_json(lines[-1]):
            yield b"\n".join([*lines, b""])
            self._advance(len(line), 1)
            self._lacks_newline = True

    def _advance(self, size: int, lines: int) -> None:
        self.offset += size
        self.line += lines


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _fingerprint(file: BinaryIO, length: int) -> int:
    windows = [(0, length)]
    if length > 2 * _EDGE_BYTES + _PROBES * _PROBE_BYTES:
        step = (length - _PROBE_BYTES) // (_PROBES + 1)
        windows = [(0, _EDGE_BYTES), (length - _EDGE_BYTES, _EDGE_BYTES)]
        windows += [(step * number, _PROBE_BYTES) for number in range(1, _PROBES + 1)]
    checksum = 0
    for offset, size in windows:
        file.seek(offset)
        checksum = crc32(file.read(size), checksum)
    return checksum
