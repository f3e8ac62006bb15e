"""Applying today's redaction rules to what is already archived."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cly.ingest.pipeline.projects import redacted_project
from cly.store.git.objects import Writable
from cly.store.model import Entry, NativeFile, Session
from cly.store.tree.pages import NATIVE_PAGE_BYTES, PageWriter, list_pages, write_pages
from cly.store.tree.sessions import native_trees, read_messages, write_session

if TYPE_CHECKING:
    from cly.ingest.redaction import Redactor

_Redact = Callable[[bytes, dict[str, int]], bytes]
_LONGEST_PEM = 64 << 10


class RuleScrubber:
    """Each page is scanned once, however many states of a session share it."""

    def __init__(self) -> None:
        self._clean_pages: set[str] = set()
        self._clean_files: set[str] = set()

    @cached_property
    def _redactor(self) -> "Redactor":
        from cly.ingest.redaction import Redactor  # Most syncs never need the rules.

        return Redactor.configured()

    def review(self, name: str, text: bytes) -> bytes:
        return (self._redactor.json if name.endswith(".json") else self._redactor.plain)(text, {})

    def session(self, objects: Writable, entry: Entry) -> Entry:
        old, found = entry.session, Counter[str]()
        trees, files = native_trees(objects, entry), []
        for file in old.native:
            trees[file.name], size = self._native(objects, file, trees[file.name], found)
            files.append(replace(file, size=size))
        session, revision = replace(old, native=tuple(files)), entry.revision
        if not self._is_clean_json(objects, revision, ".jsonl"):
            session, revision = self._prose(objects, entry, session, found)
        session = redacted_facts(session, self._redactor)
        if not found and session == old and revision == entry.revision:
            return entry
        session = replace(session, redactions=dict(found + Counter(old.redactions)))
        return write_session(objects, session, revision, trees)

    def _native(
        self, objects: Writable, file: NativeFile, tree: str, found: Counter[str]
    ) -> tuple[str, int]:
        is_json = file.name.endswith((".json", ".jsonl"))
        redact = self._redactor.json if is_json else self._redactor.plain
        pieces = _pages if is_json else _pieces_with_whole_keys
        if is_json and self._is_clean_json(objects, tree):
            return tree, file.size
        if tree in self._clean_files or not (is_json or _changes(pieces(objects, tree), redact)):
            self._clean_files.add(tree)
            return tree, file.size
        writer, size, counts = PageWriter(objects, NATIVE_PAGE_BYTES), 0, dict[str, int]()
        for piece in pieces(objects, tree):
            clean = redact(piece, counts)
            writer.write(clean)
            size += len(clean)
        found.update(counts)
        return write_pages(objects, {"": writer.close()}), size

    def _prose(
        self, objects: Writable, entry: Entry, session: Session, found: Counter[str]
    ) -> tuple[Session, str]:
        from cly.ingest.pipeline.compose import ProseWriter
        from cly.ingest.reader import Facts

        writer = ProseWriter(objects, self._redactor)
        writer.add(read_messages(objects, entry))
        # A title that is the start of the first prompt may end in the middle of the secret.
        prompt = next((m.content for m in read_messages(objects, entry) if m.role == "user"), "")
        is_opening = " ".join(prompt.split()).startswith(session.title.removesuffix("…"))
        facts = Facts(title=None if is_opening else session.title)
        new = writer.describe(session.agent, session.session_id, facts)
        found |= Counter(new.redactions)
        counts = {"message_count": new.message_count, "quarantined": new.quarantined}
        return replace(session, title=new.title, **counts), writer.close()

    def _is_clean_json(self, objects: Writable, tree: str, suffix: str = "") -> bool:
        for oid in list_pages(objects, tree, suffix):
            if oid not in self._clean_pages:
                if _changes(iter([objects.read(oid)]), self._redactor.json):
                    return False
                self._clean_pages.add(oid)
        return True


def redacted_facts(session: Session, redactor: "Redactor") -> Session:
    """Apply the rules to every text in `session.json` that came from the user's work."""
    texts = {name: getattr(session, name) for name in ("title", "directory", "branch", "model")}
    return replace(
        session,
        **{name: text and redactor.text(text) for name, text in texts.items()},
        project=redacted_project(session.project, redactor),
        branches=tuple(map(redactor.text, session.branches)),
    )


def _changes(pieces: Iterator[bytes], redact: _Redact) -> bool:
    return any(redact(piece, {}) is not piece for piece in pieces)


def _pages(objects: Writable, tree: str) -> Iterator[bytes]:
    return map(objects.read, list_pages(objects, tree))


def _pieces_with_whole_keys(objects: Writable, tree: str) -> Iterator[bytes]:
    """A PEM block in plain text can span two pages."""
    held = b""
    for page in _pages(objects, tree):
        held += page
        begin = held.rfind(b"-----BEGIN", -_LONGEST_PEM)
        if begin < 0 or held.find(b"-----END", begin) >= 0:
            yield held
            held = b""
    if held:
        yield held
