"""Claude Code: one JSON Lines transcript for each session, with a folder of side files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from cly.ingest.agents.claude.cowork import COWORK, session_stores
from cly.ingest.agents.claude.transcript import (
    TITLE_FILE,
    TRANSCRIPT,
    ClaudeParser,
    Owner,
    has_typed_words,
)
from cly.ingest.pipeline.folder_digest import folder_digests
from cly.ingest.reader import Archive, Parser, Reader, Source, SourceFile
from cly.ingest.records import first_record
from cly.ingest.scan import Found, Scan, stamp
from cly.store.model import NativeFile
from cly.store.system.text import well_formed

_BLOCK_BYTES = 1 << 20


class ClaudeReader(Reader):
    agent = "claude"
    version = 3
    formats = "JSONL transcripts, with subagents and side files"
    known_files = (
        "local_*/",
        "projects/*/*.jsonl",
        "projects/*/*/",
        "sessions-index.json",
        "history.jsonl",
        "sessions/*.json",
        "plugins/",
        "skills/",
        "file-history/",
        "session-env/",
        "todos/",
        "tasks/",
        "teams/",
        "jobs/",
        "telemetry/",
        "debug/",
        "backups/",
        "usage-data/",
        "local/",
        "cache/",
        # These are Cowork's.
        "local_*.json",
        "audit.jsonl",
        "outputs/",
        "uploads/",
        "*plugin*/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterator[Source]:
        if store.name == COWORK:
            for inner in session_stores(store, scan):
                yield from self.discover(inner, scan)
            return
        projects = _projects(store) if scan.unchanged else None
        if projects is None:
            yield from _sources(_walk(store, scan), scan)
        for project in projects or ():
            discover = partial(_sources, scan.walk(project), scan)
            found = folder_digests(project)
            yield from scan.unless_unchanged(found, discover) if found else discover()

    def files(self, source: Source, archive: Archive) -> list[SourceFile]:
        files = [SourceFile(TRANSCRIPT, source.path, parsed=True)]
        side_folder = Path(source.path.removesuffix(".jsonl"))
        for path in map(Path, source.related):
            is_inside = path.is_relative_to(side_folder)
            name = well_formed(path.relative_to(side_folder).as_posix() if is_inside else path.name)
            if path.suffix == ".jsonl" and _has_typed_words(path):
                # Before the transcript, so that its words find their place there.
                files.insert(0, SourceFile(name, str(path), parsed=True, settled=True))
            elif path.suffix == ".jsonl":
                files.append(SourceFile(name, str(path)))
            elif path.suffix == ".json":
                files.append(SourceFile(name, str(path), format="json", parsed=name == TITLE_FILE))
            else:
                files.append(SourceFile(name, str(path), format="text"))
        return files

    def parser(self, checkpoint: bytes | None) -> Parser:
        return ClaudeParser(checkpoint)

    def gives_prose(self, file: NativeFile, lines: Iterator[bytes]) -> bool:
        is_log = bool(file.path) and file.name.endswith(".jsonl")
        return file.parsed or (is_log and has_typed_words(lines))

    def reading_order(self, name: str, lines: Iterator[bytes]) -> tuple[int, str]:
        return {TRANSCRIPT: 1, TITLE_FILE: 2}.get(name, 0), name


def _has_typed_words(subagent: Path) -> bool:
    with suppress(OSError), subagent.open("rb") as file:  # The capture reports a failure.
        return has_typed_words(
            iter(lambda: file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES), b"")
        )
    return False


def _projects(store: Path) -> list[str] | None:
    """Return each project's folder, if the store's layout lets no session span two of them."""
    try:
        with os.scandir(store / "projects") as listing:
            children = list(listing)
        if any(child.is_symlink() or child.name.endswith(".jsonl") for child in children):
            return None
        return sorted(child.path for child in children if child.is_dir())
    except OSError:
        return None


def _sources(files: Iterable[Found], scan: Scan) -> Iterator[Source]:
    found = dict(files)
    sides: dict[str, list[str]] = {}
    for path in found:
        owner = _owner(path, found, scan)
        if owner:
            sides.setdefault(owner, []).extend([path] if owner != path else [])
    for path, related in sides.items():
        stats = [found[each] for each in (path, *related)]
        folder, name = os.path.split(path)
        root, is_usual, _ = folder.rpartition(f"{os.sep}projects{os.sep}")
        yield Source(
            name.removesuffix(".jsonl"),
            root if is_usual else folder,
            path,
            stamp(*stats),
            sum([status.st_size for status in stats]),
            max([status.st_mtime for status in stats]),
            tuple(related),
        )


def _walk(store: Path, scan: Scan) -> Iterator[Found]:
    if os.path.lexists(store / "projects"):
        yield from scan.walk(store / "projects")
    elif store.suffix == ".jsonl":
        yield from scan.walk(store)
        yield from scan.walk(store.with_suffix(""))
    elif not store.name.startswith(".claude") and not (store / "settings.json").exists():
        yield from scan.walk(store)


def _owner(path: str, found: Mapping[str, os.stat_result], scan: Scan) -> str | None:
    """Return the transcript that a file belongs to, which may be the file itself."""
    folder, _, name = path.rpartition(os.sep)
    above = folder
    for _ in range(5):
        if above + ".jsonl" in found:
            return above + ".jsonl"
        above = above.rpartition(os.sep)[0]
    if not name.endswith(".jsonl"):
        return None
    if name.startswith("agent-"):  # Older versions put subagents beside their parent.
        owner = scan.remember(path, stamp(found[path]), Owner, lambda: first_record(path, Owner))
        parent = f"{folder}{os.sep}{owner.session_id}.jsonl"
        return parent if parent in found else path
    return None if f"{os.sep}subagents{os.sep}" in path else path


READER = ClaudeReader()
