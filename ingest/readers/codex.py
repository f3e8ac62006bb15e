"""Codex: one rollout for each thread. Forks point into their parent; subagents have their own."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from zlib import crc32

import msgspec

from cly.ingest.reader import Archive, Parser, Reader, Source, SourceFile
from cly.ingest.readers.codex_rollout import (
    NAME_FILE,
    ROLLOUT,
    Base,
    CodexParser,
    Header,
    read_header,
)
from cly.ingest.records import Records, lines_of
from cly.ingest.scan import Scan, stamp
from cly.store.encoding import decode_text

_FOLDERS = ("sessions", "archived_sessions")
_SUFFIXES = (".jsonl", ".jsonl.zst")
_NAME_INDEX = "session_index.jsonl"
_DEEPEST_FORK = 200


class _Name(msgspec.Struct):
    id: str = ""
    thread_name: str = ""


class _Family(msgspec.Struct, omit_defaults=True):
    """What discovery knows of a thread beyond its own rollout. Paths are by thread id."""

    name: str = ""
    ancestors: dict[str, str] = {}
    subagents: dict[str, str] = {}


class _Rollout(msgspec.Struct):
    path: str
    status: os.stat_result
    header: Header


class CodexReader(Reader):
    agent = "codex"
    variable = "CODEX_HOME"
    formats = "JSONL rollouts, also archived, zstd-compressed and from 2025"

    def stores(self, env: Mapping[str, str]) -> list[Path]:
        return [Path(os.path.expanduser(env.get("CODEX_HOME") or "~/.codex"))]

    def discover(self, store: Path, scan: Scan) -> Iterator[Source]:
        root = next((p.parent for p in (store, *store.parents) if p.name in _FOLDERS), store)
        is_whole = any(os.path.lexists(root / folder) for folder in _FOLDERS)
        tops = [root / folder for folder in _FOLDERS] if is_whole else [store]
        rollouts = [rollout for top in tops for rollout in _rollouts(top, scan, is_whole)]
        by_id = {rollout.header.id: rollout for rollout in rollouts}
        children: dict[str, list[_Rollout]] = {}
        for rollout in rollouts:
            children.setdefault(rollout.header.parent, []).append(rollout)
        names = _thread_names(root, scan)
        # Relatives are looked up in the whole store, also where --source names a part of it.
        wanted = f"{store}{os.sep}"
        origin = str(root if root.is_dir() else root.parent)
        for rollout in rollouts:
            if f"{rollout.path}{os.sep}".startswith(wanted) and rollout.header.parent not in by_id:
                thread = rollout.header.id
                subagents = _descendants(thread, children)
                family = _Family(
                    names.get(thread, ""),
                    _ancestors(rollout, by_id),
                    {child.header.id: child.path for child in subagents},
                )
                yield _source(origin, rollout, subagents, family)

    def files(self, source: Source, archive: Archive) -> list[SourceFile]:
        family = msgspec.json.decode(source.related[0], type=_Family)
        files = [*_inherited(source, family, archive), _file(ROLLOUT, source.path, parsed=True)]
        if family.name:
            line = msgspec.json.encode(_Name(source.session_id, family.name)) + b"\n"
            files.append(SourceFile(NAME_FILE, produce=lambda: [line], parsed=True))
        for thread, path in family.subagents.items():
            files.append(_file(f"subagents/{thread}.jsonl", path))
        return files

    def parser(self, checkpoint: bytes | None) -> Parser:
        return CodexParser(checkpoint)


def _rollouts(top: Path, scan: Scan, is_whole: bool) -> Iterator[_Rollout]:
    found = dict(scan.walk(top, _SUFFIXES))
    for path, status in found.items():
        name = os.path.basename(path)
        is_rollout = is_whole or name.startswith("rollout-") or path == str(top)
        if is_rollout and not (path.endswith(".zst") and path[:-4] in found):
            header = scan.remember(path, stamp(status), Header, partial(_header_of, path))
            yield _Rollout(path, status, header)


def _header_of(path: str) -> Header:
    try:
        header = read_header(lines_of(_blocks(path, 64 << 10)))
    except OSError:
        header = Header()  # Reading the session itself will report this.
    stem = os.path.basename(path).partition(".jsonl")[0]
    in_name = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", stem)
    return msgspec.structs.replace(header, id=header.id or (in_name[0] if in_name else stem))


def _source(store: str, rollout: _Rollout, subagents: list[_Rollout], family: _Family) -> Source:
    stats = [each.status for each in (rollout, *subagents)]
    described = msgspec.json.encode(family)
    return Source(
        rollout.header.id,
        store,
        rollout.path,
        f"{stamp(*stats)},{crc32(described)}",
        sum([status.st_size for status in stats]),
        max([status.st_mtime for status in stats]),
        (described.decode(),),
    )


def _ancestors(rollout: _Rollout, by_id: Mapping[str, _Rollout]) -> dict[str, str]:
    paths: dict[str, str] = {}
    while (base := rollout.header.base) and base.thread_id in by_id and base.thread_id not in paths:
        rollout = by_id[base.thread_id]
        paths[base.thread_id] = rollout.path
    return paths


def _descendants(thread: str, children: Mapping[str, list[_Rollout]]) -> list[_Rollout]:
    found = list(children.get(thread, ()))
    seen = {thread}
    for child in found:
        if child.header.id not in seen:
            seen.add(child.header.id)
            found += children.get(child.header.id, ())
    return found


def _thread_names(root: Path, scan: Scan) -> dict[str, str]:
    """From the index file, and not from the state database: files are the truth."""
    path = str(root / _NAME_INDEX)
    if not os.path.lexists(path) or not scan.regular(path):
        return {}
    try:
        text = decode_text(Path(path).read_bytes())
    except OSError as error:
        scan.fail(path, error.strerror or str(error))
        return {}
    names = Records(_Name).decode(text.encode(), lambda line, cause: None)
    return {name.id: name.thread_name for name in names}


def _inherited(source: Source, family: _Family, archive: Archive) -> list[SourceFile]:
    """Each ancestor up to the fork point, the oldest first: from disk, or else from the archive."""

    def lines(thread: str) -> Iterator[bytes] | None:
        if thread in family.ancestors:
            return lines_of(_blocks(family.ancestors[thread]))
        kept = archive(source.session_id, f"ancestors/{thread}.jsonl") or archive(thread, ROLLOUT)
        return kept and lines_of(kept)

    def inherited(base: Base) -> Iterator[bytes]:
        return _blockwise(base.inherited(lines(base.thread_id) or ()))

    files: dict[str, SourceFile] = {}
    header = read_header(lines_of(_blocks(source.path, 64 << 10)))
    while (base := header.base) and base.thread_id not in files and len(files) < _DEEPEST_FORK:
        if (start := lines(base.thread_id)) is None:
            break
        header = read_header(start)
        path = family.ancestors.get(base.thread_id)
        files[base.thread_id] = SourceFile(
            f"ancestors/{base.thread_id}.jsonl",
            path and path.removesuffix(".zst"),
            partial(inherited, base),
            parsed=True,
            settled=True,
        )
    return list(reversed(files.values()))


def _file(name: str, path: str, *, parsed: bool = False) -> SourceFile:
    if path.endswith(".zst"):
        return SourceFile(name, path.removesuffix(".zst"), partial(_blocks, path), parsed=parsed)
    return SourceFile(name, path, parsed=parsed)


def _blocks(path: str, size: int = 1 << 20) -> Iterator[bytes]:
    with open(path, "rb") as file:
        if not path.endswith(".zst"):
            yield from iter(partial(file.read, size), b"")
            return
        import zstandard

        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        try:
            yield from iter(partial(stream.read, size), b"")
        except zstandard.ZstdError as error:
            raise OSError(0, f"not valid zstd ({error})", path) from None


def _blockwise(lines: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for line in lines:
        block += line
        if len(block) >= 1 << 20:
            yield bytes(block)
            block.clear()
    yield bytes(block)
