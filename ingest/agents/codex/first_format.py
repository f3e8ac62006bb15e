"""Read the sessions of the first Codex, from spring 2025: one document each, in `sessions/`."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from cly.ingest import layout
from cly.ingest.parsing import check_document_size, decode_document
from cly.ingest.reader import Source, SourceFile
from cly.ingest.scan import Scan

SUFFIX = ".json"
_SESSION_ID = r'"session"\s*:\s*\{[^{}]*?"id"\s*:\s*"([^"\\]+)"'


class _Document(msgspec.Struct):
    session: dict[str, Any]
    items: list[Any]


def discover_documents(store: Path, scan: Scan) -> Iterator[Source]:
    for found in layout.find(scan, store, f"sessions/rollout-*{SUFFIX}"):
        path = found[0]
        session_id = layout.header(scan, found, _SESSION_ID) or layout.stem(path)[-36:]
        yield layout.Files().add("", found).source(session_id, store, path)


def document_files(source: Source) -> list[SourceFile]:
    return [SourceFile("items.jsonl", produce=partial(_as_lines, source.path), parsed=True)]


def _as_lines(path: str) -> Iterator[bytes]:
    """Yield the header and the items one to a line, as the next versions of Codex wrote them."""
    check_document_size(os.path.getsize(path))
    document = decode_document(Path(path).read_bytes(), _Document)
    yield msgspec.json.Encoder().encode_lines([document.session, *document.items])
