"""Codex: a thread is a rollout and its segments. A fork points into its parent."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from cly.ingest.agents.codex.first_format import SUFFIX, discover_documents, document_files
from cly.ingest.agents.codex.names import ANCESTORS, NAME_FILE, ROLLOUT, SEGMENTS, native_name
from cly.ingest.agents.codex.rollout import Base, CodexParser, Header, read_header
from cly.ingest.agents.codex.store import Family, Name, discover
from cly.ingest.compressed import blocks
from cly.ingest.reader import Archive, Parser, Reader, Source, SourceFile
from cly.ingest.records import lines_of
from cly.ingest.scan import Scan
from cly.store.model import NativeFile

_DEEPEST_FORK = 200


class CodexReader(Reader):
    agent = "codex"
    version = 3
    formats = "JSONL rollouts, also archived, zstd-compressed and from 2025"
    known_files = (
        "rollout-*.json",
        "rollout-*.jsonl",
        "rollout-*.jsonl.zst",
        "history.json*",
        "session_index.jsonl",
        "state_*.sqlite",
        "logs_*.sqlite",
        "thread_history_*.sqlite",
        "turn_metadata_*.sqlite",
        "queue_*.sqlite",
        "memories_*.sqlite",
        "goals_*.sqlite",
        "sqlite/",
        "packages/",
        "plugins/",
        "skills/",
        "worktrees/",
        "memories/",
        "vendor_imports/",
        "cache/",
        "log/",
        "tmp/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterator[Source]:
        yield from discover(store, scan) if store.suffix != SUFFIX else ()
        yield from discover_documents(store, scan)

    def files(self, source: Source, archive: Archive) -> list[SourceFile]:
        if source.path.endswith(SUFFIX):
            return document_files(source)
        family = msgspec.json.decode(source.related[0], type=Family)
        own = _own(source, family, archive)
        files = [*_inherited(source, family, own, archive), *own]
        if family.name:
            line = msgspec.json.encode(Name(source.session_id, family.name)) + b"\n"
            files.append(SourceFile(NAME_FILE, produce=lambda: [line], parsed=True))
        for thread, path in family.subagents.items():
            files.append(_file(f"subagents/{thread}.jsonl", path))
        return files

    def parser(self, checkpoint: bytes | None) -> Parser:
        return CodexParser(checkpoint)

    def current_name(self, session_id: str, file: NativeFile) -> str | None:
        """Return today's name for an archived file.

        Version 1 took each segment for a whole rollout, and its thread for an ancestor.
        """
        if file.name == ROLLOUT:
            return native_name(file.path or "")
        if file.name == f"{ANCESTORS}{session_id}.jsonl":
            return native_name(file.path) if file.path and file.size else None
        return file.name

    def reading_order(self, name: str, lines: Iterator[bytes]) -> tuple[int, str]:
        return reading_order(name, read_header(lines))


def reading_order(name: str, header: Header) -> tuple[int, str]:
    """Return a key that sorts a session's files. The times in their paths are local ones."""
    kinds = (ANCESTORS, ROLLOUT, SEGMENTS, "")
    return [name.startswith(kind) for kind in kinds].index(True), f"{header.started} {name}"


def _own(source: Source, family: Family, archive: Archive) -> list[SourceFile]:
    """Return the thread's rollouts in order. One that Codex has lost comes from the archive."""
    paths = [*family.earlier.values(), source.path]
    files = {native_name(path): _file(native_name(path), path, parsed=True) for path in paths}
    if list(files) == [ROLLOUT]:
        return list(files.values())

    def archived(name: str) -> Iterable[bytes]:
        return archive(source.session_id, name) or ()

    headers = {name: _header(file) for name, file in files.items()}
    wanted = [ROLLOUT, *(_base_name(header) for header in headers.values())]
    for name in wanted:
        if name not in files and archive(source.session_id, name):
            files[name] = SourceFile(name, produce=partial(archived, name), parsed=True)
            headers[name] = _header(files[name])
            wanted.append(_base_name(headers[name]))
    *earlier, newest = sorted(files.values(), key=lambda f: reading_order(f.name, headers[f.name]))
    return [*(msgspec.structs.replace(file, settled=True) for file in earlier), newest]


def _base_name(header: Header) -> str:
    return f"{SEGMENTS}{header.base.thread_id}.jsonl" if header.base else ROLLOUT


def _header(file: SourceFile) -> Header:
    return read_header(
        lines_of(file.produce() if file.produce else blocks(file.path or "", 64 << 10))
    )


def _inherited(
    source: Source, family: Family, own: list[SourceFile], archive: Archive
) -> list[SourceFile]:
    """Return each ancestor up to the fork point, the oldest first: from disk, or the archive."""

    def lines(child: Header, rollout: str) -> Iterator[bytes] | None:
        if rollout in family.ancestors:
            return lines_of(blocks(family.ancestors[rollout]))
        places = [(source.session_id, f"{ANCESTORS}{rollout}.jsonl"), (rollout, ROLLOUT)]
        places += [
            (thread, _base_name(child)) for thread in (child.forked_from, child.id) if thread
        ]
        kept = next(filter(None, (archive(*place) for place in places)), None)
        return kept and lines_of(kept)

    def inherited(child: Header, base: Base) -> Iterator[bytes]:
        return _blockwise(base.inherited(lines(child, base.thread_id) or ()))

    files: dict[str, SourceFile] = {}
    header = _header(own[0])
    while (base := header.base) and base.thread_id not in files and len(files) < _DEEPEST_FORK:
        if base.thread_id == source.session_id or (start := lines(header, base.thread_id)) is None:
            break
        path = family.ancestors.get(base.thread_id)
        files[base.thread_id] = SourceFile(
            f"{ANCESTORS}{base.thread_id}.jsonl",
            path and path.removesuffix(".zst"),
            partial(inherited, header, base),
            parsed=True,
            settled=True,
        )
        header = read_header(start)
    return list(reversed(files.values()))


def _file(name: str, path: str, *, parsed: bool = False) -> SourceFile:
    if path.endswith(".zst"):
        return SourceFile(name, path.removesuffix(".zst"), partial(blocks, path), parsed=parsed)
    return SourceFile(name, path, parsed=parsed)


def _blockwise(lines: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for line in lines:
        block += line
        if len(block) >= 1 << 20:
            yield bytes(block)
            block.clear()
    yield bytes(block)


READER = CodexReader()
