"""Codex: one rollout for each thread. Forks point into their parent; subagents have their own."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import msgspec

from cly.ingest.agents.codex.rollout import NAME_FILE, ROLLOUT, Base, CodexParser, read_header
from cly.ingest.agents.codex.store import Family, Name, blocks, discover
from cly.ingest.layout import chosen, home
from cly.ingest.reader import Archive, Parser, Reader, Source, SourceFile
from cly.ingest.records import lines_of
from cly.ingest.scan import Scan

_DEEPEST_FORK = 200


class CodexReader(Reader):
    agent = "codex"
    formats = "JSONL rollouts, also archived, zstd-compressed and from 2025"

    def stores(self, env: Mapping[str, str]) -> list[Path]:
        return [chosen(env, self.variable) or home(env) / ".codex"]

    def discover(self, store: Path, scan: Scan) -> Iterator[Source]:
        return discover(store, scan)

    def files(self, source: Source, archive: Archive) -> list[SourceFile]:
        family = msgspec.json.decode(source.related[0], type=Family)
        files = [*_inherited(source, family, archive), _file(ROLLOUT, source.path, parsed=True)]
        if family.name:
            line = msgspec.json.encode(Name(source.session_id, family.name)) + b"\n"
            files.append(SourceFile(NAME_FILE, produce=lambda: [line], parsed=True))
        for thread, path in family.subagents.items():
            files.append(_file(f"subagents/{thread}.jsonl", path))
        return files

    def parser(self, checkpoint: bytes | None) -> Parser:
        return CodexParser(checkpoint)


def _inherited(source: Source, family: Family, archive: Archive) -> list[SourceFile]:
    """Each ancestor up to the fork point, the oldest first: from disk, or else from the archive."""

    def lines(thread: str) -> Iterator[bytes] | None:
        if thread in family.ancestors:
            return lines_of(blocks(family.ancestors[thread]))
        kept = archive(source.session_id, f"ancestors/{thread}.jsonl") or archive(thread, ROLLOUT)
        return kept and lines_of(kept)

    def inherited(base: Base) -> Iterator[bytes]:
        return _blockwise(base.inherited(lines(base.thread_id) or ()))

    files: dict[str, SourceFile] = {}
    header = read_header(lines_of(blocks(source.path, 64 << 10)))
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
