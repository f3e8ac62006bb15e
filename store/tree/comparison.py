"""Decide whether one copy of a session holds all the messages, or all of a file, of another."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from cly.store.git.objects import Writable
from cly.store.model import Entry, Message, NativeFile, Session
from cly.store.tree.content_ids import PREFIX
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import decode_page, native_trees
from cly.store.tree.widget_markers import as_shown

_POSITION = "#"  # begins the id of a message to which its agent gave none
_PAGES_KEPT = 64

Unplace = Callable[[str], str]


class Version(NamedTuple):
    """This is a native file with its content."""

    file: NativeFile
    tree: str


class Comparison:
    """This is a comparison of copies that reads only the pages that they do not share."""

    def __init__(self, objects: Writable) -> None:
        self.objects = objects
        self.pages = cache(partial(list_pages, objects))
        self.read = lru_cache(_PAGES_KEPT)(objects.read)
        self._versions: dict[str, list[Version]] = {}

    def versions(self, entry: Entry) -> list[Version]:
        if entry.tree not in self._versions:
            trees = native_trees(self.objects, entry)
            self._versions[entry.tree] = [Version(f, trees[f.name]) for f in entry.session.native]
        return self._versions[entry.tree]

    def lines(self, pages: Iterable[str]) -> Iterator[str]:
        """Yield lines with their ends. They encode to the same bytes with `surrogateescape`."""
        for page in pages:
            yield from split_lines(self.read(page).decode(errors="surrogateescape"))

    def messages(self, pages: Iterable[str]) -> Iterator[Message]:
        for page in pages:
            yield from decode_page(self.read(page))

    def begins_with(self, whole: str, start: str, suffix: str = "") -> bool:
        """Return whether one paged file is the other with more bytes, or none, at its end."""
        if whole == start:
            return True
        longer, shorter = self.pages(whole, suffix), self.pages(start, suffix)
        last = len(shorter) - 1
        return last < 0 or (
            last < len(longer)
            and longer[:last] == shorter[:last]
            and self.read(longer[last]).startswith(self.read(shorter[last]))
        )

    def holds_file(self, outer: str, inner: str, unplace: Unplace | None) -> bool:
        """Return whether one paged file has every line of the other."""
        if self.begins_with(outer, inner):
            return True
        ours, theirs = _past_shared(self.pages(outer, ""), self.pages(inner, ""))

        def digests(pages: Sequence[str]) -> Iterator[int]:
            return (hash((unplace or str)(line.rstrip("\r\n"))) for line in self.lines(pages))

        return set(digests(ours)).issuperset(digests(theirs))

    def holds_messages(self, outer: Entry, inner: Entry) -> bool:
        """Return whether `inner` can give way to `outer` without the loss of a message."""
        if self.begins_with(outer.revision, inner.revision, ".jsonl"):
            return True
        if self._has_same_records(outer, inner) or reads_better(outer.session, inner.session):
            return True
        pages = _past_shared(*(self.pages(each.revision, ".jsonl") for each in (outer, inner)))
        ours, theirs = (as_shown(self.messages(each)) for each in pages)
        unplace = place_remover(outer.session, inner.session) or str
        by_id, remaining = {message.id: message for message in ours}, iter(ours)

        def is_held(message: Message) -> bool:
            is_held_by = partial(_says, message, is_last=message is theirs[-1], unplace=unplace)
            if not has_own_id(message):
                return any(map(is_held_by, remaining))
            if message.id not in by_id:
                return False
            return _differ_in_reader(outer.session, inner.session) or is_held_by(by_id[message.id])

        return all(map(is_held, theirs))

    def _has_same_records(self, outer: Entry, inner: Entry) -> bool:
        """Return whether `outer` was read from the same records or more, by whichever reader."""
        if not (is_derived(outer.session) and is_derived(inner.session)):
            return False
        ours = {each.file.name: each.tree for each in self.versions(outer) if each.file.parsed}
        return all(
            file.name in ours and self.begins_with(ours[file.name], tree)
            for file, tree in self.versions(inner)
            if file.parsed
        )


def split_lines(text: str) -> list[str]:
    """Split at newlines alone, as pages do, and keep them."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def has_own_id(message: Message) -> bool:
    """Return whether the id is the agent's. Any other tells nothing about another copy."""
    return not message.id.startswith((_POSITION, PREFIX))


def native_bytes(session: Session) -> int:
    return sum(file.size for file in session.native)


def parsed_bytes(session: Session) -> int:
    """Return the size of the largest parsed file: the transcript, and not a title beside it."""
    return max((file.size for file in session.native if file.parsed), default=0)


def is_derived(session: Session) -> bool:
    """Return whether the prose is what a reader makes of the native copy."""
    return session.reader_version > 0 and parsed_bytes(session) > 0


def reads_better(new: Session, old: Session) -> bool:
    """Return whether `new` is the same source, never rewritten since, through a later reader."""
    return (
        new.reader_version > old.reader_version > 0
        and (new.origin, new.generation) == (old.origin, old.generation)
        and parsed_bytes(new) >= parsed_bytes(old)
        and (parsed_bytes(old) > 0 or new.started == old.started)
    )


def place_remover(one: Session, other: Session) -> Unplace | None:
    """Return a function that blanks the paths that a restore rewrites, if the two differ there."""
    mine, theirs = _places(one), _places(other)
    if mine == theirs:
        return None
    platforms = {each.origin.platform for each in (one, other) if each.origin}
    spellings = {
        spelling
        for path in {*mine, *theirs}
        if len(path) > 1
        for spelling in (path, json.dumps(path)[1:-1], re.sub("[^A-Za-z0-9]", "-", path))
    }
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))

    def unplace(text: str) -> str:
        for spelling in longest_first:
            text = text.replace(spelling, "\0")
        return re.sub(r"\\+", "/", text) if "win32" in platforms else text

    return unplace


def _places(session: Session) -> list[str]:
    origin = session.origin
    return [session.directory or "", *((origin.home, origin.store) if origin else ())]


def _differ_in_reader(one: Session, other: Session) -> bool:
    return 0 < one.reader_version != other.reader_version > 0


def _says(message: Message, other: Message, *, is_last: bool, unplace: Unplace) -> bool:
    """Return whether `other` is `message`, perhaps written further."""
    if message.role != other.role:
        return False
    if message.content == other.content:
        return True
    old, new = unplace(message.content.strip()), unplace(other.content.strip())
    if old == new:
        return True
    # A reply grows while it is streamed, and a diary while it is kept. A prompt never does.
    is_reply, is_known = message.role == "assistant", has_own_id(message)
    if not ((is_reply or is_known) if is_last else (is_reply and is_known)):
        return False
    later = iter(new.split("\n"))
    lines = filter(None, map(str.rstrip, old.split("\n")))
    return all(any(each.startswith(line) for each in later) for line in lines)


def _past_shared(one: Sequence[str], other: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    shared = next(differing, min(len(one), len(other)))
    return one[shared:], other[shared:]
