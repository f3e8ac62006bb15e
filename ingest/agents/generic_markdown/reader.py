"""Markdown diaries: each file is a session of one message, revised whenever the file changes."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from cly.ingest import layout
from cly.ingest.parsing import BaseParser, State, check_document_size, decode_document
from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.reader import Archive, Parser, Reader, Source, SourceFile
from cly.ingest.scan import Found, Scan, stamp
from cly.store.config.locations import library_home
from cly.store.errors import ClyError
from cly.store.system.encoding import decode_text
from cly.store.system.text import well_formed
from cly.store.system.times import stored_time

_SUFFIXES = (".md", ".markdown")
_NOT_DIARIES = (".#", "._")  # Emacs's lock beside a file, and macOS's attributes of one
# Markdown under another suffix, or a text that is named after its day.
_UNREAD_DIARY = r"(?i)\.(mdx|mdown|mkd|mkdn)$|\d{4}-\d\d-\d\d.*\.(txt|text|org|rst|adoc)$"
_MESSAGE_ID = "diary"
_NAME_LENGTH = 80


class _Item(msgspec.Struct):
    """What the file system knows about a diary."""

    path: str = ""  # relative to `directory`
    directory: str | None = None
    created: str | None = None  # its time at the first capture
    modified: str | None = None


class MarkdownParser(BaseParser[State]):
    def is_document(self, name: str) -> bool:
        return True

    def document(self, name: str, data: bytes) -> None:
        facts = self.facts
        if name == "item.json":
            item = self.details(name, data, _Item)
            day = re.search(r"\d{4}-\d\d-\d\d", item.path)
            facts.title, facts.directory = layout.stem(item.path), item.directory
            facts.started = (day and stored_time(day[0])) or item.created
            facts.updated = item.modified
        else:
            text = data.decode(errors="replace")
            facts.title = _heading(text) or facts.title
            self.say(_MESSAGE_ID, "user", None, text)


def _heading(text: str) -> str | None:
    """Return the first `# heading` that is not a comment in front matter or in a code block."""
    if "#" not in text:
        return None
    closer = None
    for match in re.finditer(r"\n((?:#|```|~~~|---).*)", f"\n{text.lstrip(' ')}"):
        line = match[1].strip()
        if closer:
            closer = None if line.startswith(closer) else closer
        elif line.startswith(("```", "~~~")) or (match.start() == 0 and line == "---"):
            closer = line[:3]
        elif line.startswith(("# ", "#\t")):
            title = line[2:].strip()
            bare = title.rstrip("#")
            return bare.strip() if bare.endswith(" ") else title
    return None


class MarkdownReader(Reader):
    agent = "generic-markdown"
    formats = "Markdown files"

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = str(store if store.is_dir() else store.parent)
        walk = _Walk(scan, top)
        for path, status in walk.diaries(str(store)):
            relative = well_formed(os.path.relpath(path, top).replace(os.sep, "/"))
            yield Source(
                _session_id(path),
                str(store),
                path,
                stamp(status),
                status.st_size,
                status.st_mtime,
                (relative, well_formed(top)),
            )
        if unread := walk.unread:
            more = f", and so do {len(unread) - 1} more" if len(unread) > 1 else ""
            scan.unknown(unread[0], f"looks like a diary but does not end in .md{more}")

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        check_document_size(source.size)
        relative, top = source.related
        text, modified = _text(source.path), stored_time(source.modified)
        before = b"".join(archive(source.session_id, "item.json") or ())
        earlier = decode_document(before, _Item) if before else _Item()
        if _is_same(text, b"".join(archive(source.session_id, "diary.md") or ())):
            modified = earlier.modified or modified  # touched, not changed
        item = msgspec.json.encode(_Item(relative, top, earlier.created or modified, modified))
        return [
            SourceFile("item.json", produce=lambda: [item + b"\n"], format="json", parsed=True),
            SourceFile("diary.md", source.path, lambda: [text], "text", parsed=True),
        ]

    def parser(self, checkpoint: bytes | None) -> Parser:
        return MarkdownParser(State, checkpoint)


class _Walk:
    """A search for diaries that enters no folder that is hidden, excluded or the library's."""

    def __init__(self, scan: Scan, top: str) -> None:
        self.unread: list[str] = []  # files that look like diaries, and are not taken
        self._scan = scan
        # A diary's directory is `top`. Where that is excluded, the capture skips and counts each.
        exclusions = Exclusions.configured()
        self._exclusions = Exclusions() if exclusions.has_directory(top) else exclusions
        # The library's own Markdown would be captured again, and again after that.
        self._library = os.path.realpath(library_home())
        self._entered = set[str]()

    def diaries(self, path: str) -> Iterator[Found]:
        if os.path.isdir(path):
            yield from self._below(path)
        elif path.lower().endswith(_SUFFIXES):
            is_wanted = not os.path.islink(path) or self._is_wanted(path)
            if is_wanted and (status := self._scan.regular(path)):
                yield path, status
        elif re.search(_UNREAD_DIARY, os.path.basename(path)):
            self.unread.append(path)

    def _below(self, folder: str) -> Iterator[Found]:
        if self._entered and os.path.islink(folder):
            target, here = os.path.realpath(folder), os.path.realpath(layout.parent(folder))
            if target in self._entered or Path(here).is_relative_to(target):
                return  # It leads in a circle.
        if not self._is_wanted(folder):
            return
        self._entered.add(os.path.realpath(folder))
        for name in layout.names(self._scan, folder):
            path = os.path.join(folder, name)
            is_hidden = name == "node_modules" or (name[0] == "." and os.path.isdir(path))
            if not is_hidden and not name.startswith(_NOT_DIARIES):
                yield from self.diaries(path)

    def _is_wanted(self, path: str) -> bool:
        real = os.path.realpath(path)
        is_excluded = any(map(self._exclusions.has_directory, (path, real)))
        return not is_excluded and not Path(real).is_relative_to(self._library)


def _is_same(text: bytes, archived: bytes) -> bool:
    if b"[REDACTED:" not in archived:
        return text == archived
    from cly.ingest.redaction import Redactor

    return Redactor.configured().plain(text, {}) == archived


def _session_id(path: str) -> str:
    """Return a diary's id. It is the same whichever folder `--source` names, and under any home."""
    from hashlib import sha256

    real, home = Path(os.path.realpath(path)), os.path.realpath(Path.home())
    place = (real.relative_to(home) if real.is_relative_to(home) else real).as_posix()
    name = re.sub(r"[^A-Za-z0-9]+", "-", real.stem).strip("-")[:_NAME_LENGTH]
    return f"{sha256(os.fsencode(place)).hexdigest()[:12]}-{name}".rstrip("-")


def _text(path: str) -> bytes:
    data = decode_text(Path(path).read_bytes(), guess_for=path).encode()
    if b"\0" in data:
        raise ClyError("it holds NUL bytes, so it is not Markdown", code="source-unreadable")
    return data


READER = MarkdownReader()
