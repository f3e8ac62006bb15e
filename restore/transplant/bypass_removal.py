"""Edit the few records of a bundled transcript that an agent would obey like launch flags."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from cly.ingest.reader import ignore_damage
from cly.ingest.records import Records
from cly.restore.transplant.logs import json_line
from cly.store.system.encoding import decode_text

T = TypeVar("T", bound=msgspec.Struct)
Document = dict[str, Any]

_UNREADABLE = (ValueError, RecursionError)
_LAUNCH_KEY = re.compile("permission|approval|cliflags|worktree|^cwd$", re.IGNORECASE)
_LONGEST_DESCRIPTION = 1 << 20


def without_bypass(
    chunks: Iterable[bytes],
    shape: type[T],
    has_grants: Callable[[T], bool],
    remove_grants: Callable[[Document], Document | None],
) -> Iterator[bytes]:
    """Yield the log with the grants removed from each record that has some.

    It goes by the decoded record, so no spelling slips through. Other records keep their bytes.

    An agent may read a line that cly cannot, so of a damaged line only its whole records pass.
    """
    decode = msgspec.json.Decoder(shape).decode

    def checked(line: bytes) -> bytes:
        try:
            record = decode(line)
        except msgspec.DecodeError:  # JavaScript writes lone surrogates, which msgspec refuses.
            record = msgspec.convert(_document(line), shape)
        return _encoded(remove_grants(_document(line))) if has_grants(record) else line

    def safe_lines(chunk: bytes) -> Iterator[bytes]:
        for line in _lines(chunk):
            try:
                yield checked(line)
            except _UNREADABLE:
                for document in Records(Document).decode(line, ignore_damage):
                    with suppress(*_UNREADABLE):
                        yield checked(json_line(document))

    def safe_chunk(chunk: bytes) -> bytes:
        with suppress(*_UNREADABLE):
            if not any(map(has_grants, map(decode, _lines(chunk)))):
                return chunk
        return b"".join(safe_lines(chunk))

    return map(safe_chunk, chunks)


def subagent_without_bypass(
    name: str, chunks: Iterator[bytes], log: Callable[[Iterator[bytes]], Iterator[bytes]]
) -> Iterator[bytes]:
    """Remove the grants from a subagent's log and description, since it is resumed too."""
    name = name.casefold().rstrip(". ")  # As macOS or Windows would find the file.
    if name.endswith(".meta.json"):
        return iter([_without_launch_keys(chunks)])
    return log(chunks) if name.endswith(".jsonl") else chunks


def _without_launch_keys(chunks: Iterable[bytes]) -> bytes:
    """Remove a description's launch settings. One that cly cannot read becomes empty."""
    data = b""
    for chunk in chunks:
        data += chunk
        if len(data) > _LONGEST_DESCRIPTION:
            return b"{}"
    try:
        document = msgspec.convert(_document(data), Document)
        kept = {key: value for key, value in document.items() if not _LAUNCH_KEY.search(key)}
        return data if len(kept) == len(document) else _encoded(kept) or b"{}"
    except _UNREADABLE:
        return b"{}"


def _lines(chunk: bytes) -> Iterable[bytes]:
    """Split a chunk into lines as Node does.

    Node also ends a line at a lone CR. Without one, the other way is several times as fast.
    """
    return chunk.splitlines(keepends=True) if b"\r" in chunk else io.BytesIO(chunk)


def _document(line: bytes) -> Document:
    document: Document = json.loads(decode_text(line, errors="replace"))
    return document


def _encoded(record: Document | None) -> bytes:
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" if record else ""
    return text.encode(errors="backslashreplace")
