"""Apply today's redaction rules to what is already archived."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cly.ingest.pipeline.projects import redacted_project
from cly.store.config.settings import read_table
from cly.store.git.objects import Writable
from cly.store.model import Entry, NativeFile, Session
from cly.store.tree.pages import NATIVE_PAGE_BYTES, PageWriter, list_pages, write_pages
from cly.store.tree.sessions import native_trees, read_messages, write_session

if TYPE_CHECKING:
    from cly.ingest.redaction import Redactor
    from cly.ingest.redaction.named_values import NamedValues

_JSON = (".json", ".jsonl")
_LONGEST_PEM = 64 << 10


class RuleScrubber:
    """This scrubber scans each page once, however many states of a session share it."""

    def __init__(self) -> None:
        self._clean_pages: set[str] = set()
        self._clean_files: set[str] = set()

    @cached_property
    def _redactor(self) -> "Redactor":
        from cly.ingest.redaction import Redactor  # Most syncs never need the rules.

        return Redactor.configured()

    def text(self, text: str) -> str:
        return self._redactor.text(text)

    def review(self, name: str, text: bytes) -> bytes:
        return (self._redactor.json if name.endswith(".json") else self._redactor.plain)(text, {})

    def matches_pattern(self, pages: Iterable[bytes]) -> bool:
        from cly.ingest.redaction.redactor import RedactionSettings

        found: dict[str, int] = {}
        for page in pages if read_table("redaction", RedactionSettings).patterns else ():
            (self._redactor.json if page.startswith(b'{"') else self._redactor.plain)(page, found)
            if "custom" in found:
                return True
        return False

    def session(self, objects: Writable, entry: Entry) -> Entry:
        from cly.ingest.redaction.named_values import NamedValues

        old, found, named = entry.session, Counter[str](), NamedValues()
        trees, files = native_trees(objects, entry), []
        # Everything is looked at first, since a value that is named in one part may be bare in any.
        unclean = {f.name for f in old.native if self._look(objects, f.name, trees[f.name], named)}
        is_prose_unclean = self._look_at_pages(objects, entry.revision, ".jsonl", named)
        for file in old.native:
            size = file.size
            if file.name in unclean or named.values:
                trees[file.name], size = self._native(objects, file, trees[file.name], found, named)
            files.append(replace(file, size=size))
        session, revision = replace(old, native=tuple(files)), entry.revision
        if is_prose_unclean or named.values:
            session, revision = self._prose(objects, entry, session, found, named)
        session = redacted_facts(session, self._redactor)
        if not found and session == old and revision == entry.revision:
            return entry
        session = replace(session, redactions=dict(found + Counter(old.redactions)))
        return write_session(objects, session, revision, trees)

    def _native(
        self,
        objects: Writable,
        file: NativeFile,
        tree: str,
        found: Counter[str],
        named: "NamedValues",
    ) -> tuple[str, int]:
        is_json = file.name.endswith(_JSON)
        redact = self._redactor.json if is_json else self._redactor.plain
        pieces = _pages if is_json else _pieces_with_whole_keys
        writer, size, counts = PageWriter(objects, NATIVE_PAGE_BYTES), 0, dict[str, int]()
        for piece in pieces(objects, tree):
            clean = redact(piece, counts, named)
            writer.write(clean)
            size += len(clean)
        found.update(counts)
        return write_pages(objects, {"": writer.close()}), size

    def _prose(
        self,
        objects: Writable,
        entry: Entry,
        session: Session,
        found: Counter[str],
        named: "NamedValues",
    ) -> tuple[Session, str]:
        from cly.ingest.pipeline.compose import ProseWriter
        from cly.ingest.reader import Facts

        writer = ProseWriter(objects, self._redactor)
        counts: dict[str, int] = {}
        clean = partial(self._redactor.text, counts=counts, named=named)
        writer.add(replace(m, content=clean(m.content)) for m in read_messages(objects, entry))
        # A title that is the start of the first prompt may end in the middle of the secret.
        prompt = next((m.content for m in read_messages(objects, entry) if m.role == "user"), "")
        is_opening = " ".join(prompt.split()).startswith(session.title.removesuffix("…"))
        facts = Facts(title=None if is_opening else clean(session.title))
        new = writer.describe(session.agent, session.session_id, facts)
        found |= Counter(new.redactions) + Counter(counts)
        sizes = {"message_count": new.message_count, "quarantined": new.quarantined}
        return replace(session, title=new.title, **sizes), writer.close()

    def _look(self, objects: Writable, name: str, tree: str, named: "NamedValues") -> bool:
        """Return whether the rules change a native file, and learn the values that it names."""
        if name.endswith(_JSON):
            return self._look_at_pages(objects, tree, "", named)
        if tree not in self._clean_files:
            pieces = _pieces_with_whole_keys(objects, tree)
            if not sum(self._redactor.plain(piece, {}, named) is not piece for piece in pieces):
                self._clean_files.add(tree)
        return tree not in self._clean_files

    def _look_at_pages(
        self, objects: Writable, tree: str, suffix: str, named: "NamedValues"
    ) -> bool:
        pages = list_pages(objects, tree, suffix)
        for oid in pages:
            if oid not in self._clean_pages:
                page = objects.read(oid)
                if self._redactor.json(page, {}, named) is page:
                    self._clean_pages.add(oid)
        return not self._clean_pages.issuperset(pages)


def redacted_facts(session: Session, redactor: "Redactor") -> Session:
    """Apply the rules to every text in `session.json` that came from the user's work."""
    texts = {name: getattr(session, name) for name in ("title", "directory", "branch", "model")}
    return replace(
        session,
        **{name: text and redactor.text(text) for name, text in texts.items()},
        project=redacted_project(session.project, redactor),
        branches=tuple(map(redactor.text, session.branches)),
    )


def _pages(objects: Writable, tree: str) -> Iterator[bytes]:
    return map(objects.read, list_pages(objects, tree))


def _pieces_with_whole_keys(objects: Writable, tree: str) -> Iterator[bytes]:
    """Yield a file's pages, joined where a PEM block in plain text spans more than one."""
    held = b""
    for page in _pages(objects, tree):
        held += page
        begin = held.rfind(b"-----BEGIN", -_LONGEST_PEM)
        if begin < 0 or held.find(b"-----END", begin) >= 0:
            yield held
            held = b""
    if held:
        yield held
