"""Carry redaction markers from one copy of a session into another, without knowing a rule."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from cly.store.model import Entry, Message, Project, Session
from cly.store.tree.comparison import Comparison, has_own_id, split_lines
from cly.store.tree.markdown import render_messages
from cly.store.tree.native_union import own_name
from cly.store.tree.pages import NATIVE_PAGE_BYTES, PROSE_PAGE_BYTES, PageWriter, write_pages
from cly.store.tree.redaction_match import MARKER_START, HiddenLines, hide_both
from cly.store.tree.sessions import write_session

_Facts = TypeVar("_Facts", Session, Project)


def hide(comparison: Comparison, entry: Entry, model: Entry) -> Entry:
    """Return `entry` with a marker wherever `model` has one in the same message or line."""
    revision = _hide_prose(comparison, entry.revision, model.revision)
    models: dict[str, list[str]] = {}
    for file, tree in comparison.versions(model):
        models.setdefault(own_name(file), []).append(tree)
    files, trees = [], {}
    for file, tree in comparison.versions(entry):
        for hidden in models.get(own_name(file), ()):
            if changed := _hide_file(comparison, tree, hidden):
                tree, file = changed[0], replace(file, size=changed[1])
        files.append(file)
        trees[file.name] = tree
    session = replace(_hide_facts(entry.session, model.session), native=tuple(files))
    if revision != entry.revision and _is_title_hidden(comparison, entry, revision):
        session = replace(session, title=model.session.title)
    is_same = all(trees[file.name] == tree for file, tree in comparison.versions(entry))
    if is_same and (session, revision) == (entry.session, entry.revision):
        return entry
    counts = Counter(session.redactions) | Counter(model.session.redactions)
    session = replace(session, redactions=dict(counts))
    return write_session(comparison.objects, session, revision, trees)


def _hide_file(comparison: Comparison, tree: str, model: str) -> tuple[str, int] | None:
    """Return the new tree and size, or None if nothing is to hide."""
    if _are_alike(comparison, tree, model, ""):
        return None
    pages = comparison.pages(tree, "")
    hidden = HiddenLines(comparison.lines(comparison.pages(model, "")), comparison.lines(pages))
    if not hidden:
        return None
    writer, size = PageWriter(comparison.objects, NATIVE_PAGE_BYTES), 0
    for line in hidden.hide(comparison.lines(pages)):
        data = line.encode(errors="surrogateescape")
        writer.write(data)
        size += len(data)
    return write_pages(comparison.objects, {"": writer.close()}), size


def _hide_prose(comparison: Comparison, revision: str, model: str) -> str:
    if _are_alike(comparison, revision, model, ".jsonl"):
        return revision

    def messages(tree: str) -> Iterator[tuple[int, Message]]:
        return enumerate(comparison.messages(comparison.pages(tree, ".jsonl")))

    by_place = {at: each for at, each in messages(model) if MARKER_START in each.content}
    by_id = {each.id: each for each in by_place.values() if has_own_id(each)}
    changed: dict[int, Message] = {}
    for at, message in messages(revision) if by_place else ():
        other = by_place.get(at)
        if not other or (has_own_id(other) and has_own_id(message)):
            other = by_id.get(message.id)
        if other and other.role == message.role:
            text = _hide_text(message.content, other.content)
            changed |= {at: replace(message, content=text)} if text != message.content else {}
    if not changed:
        return revision
    return _write_prose(comparison, (changed.get(at, each) for at, each in messages(revision)))


def _are_alike(comparison: Comparison, tree: str, model: str, suffix: str) -> bool:
    """Return whether it is plain, without comparing lines, that `model` hides nothing more."""
    if comparison.begins_with(tree, model, suffix) or comparison.begins_with(model, tree, suffix):
        return True
    own = set(comparison.pages(model, suffix)).difference(comparison.pages(tree, suffix))
    return not any(MARKER_START.encode() in comparison.read(page) for page in own)


def _hide_text(text: str, model: str) -> str:
    if both := hide_both(text, model):
        return both
    lines = split_lines(f"{text}\n")
    return "".join(HiddenLines(split_lines(f"{model}\n"), lines).hide(lines))[:-1]


def _write_prose(comparison: Comparison, messages: Iterable[Message]) -> str:
    lines, markdown = (PageWriter(comparison.objects, PROSE_PAGE_BYTES) for _ in range(2))
    for message in messages:
        lines.write(msgspec.json.encode(message) + b"\n")
        markdown.write(render_messages([message]))
    return write_pages(comparison.objects, {".jsonl": lines.close(), ".md": markdown.close()})


def _hide_facts(session: Session, model: Session) -> Session:
    def hidden(value: Any, other: Any) -> Any:
        if isinstance(value, str) and isinstance(other, str):
            return (hide_both(value, other) or value) if MARKER_START in other else value
        if isinstance(value, tuple) and isinstance(other, tuple):
            return (*map(hidden, value, other), *value[len(other) :])
        return value

    def fields(value: _Facts, other: _Facts, *names: str) -> _Facts:
        return replace(value, **{n: hidden(getattr(value, n), getattr(other, n)) for n in names})

    if session.project and model.project:
        project = fields(session.project, model.project, "name", "origin", "place")
        session = replace(session, project=project)
    return fields(session, model, "title", "directory", "branch", "branches", "model")


def _is_title_hidden(comparison: Comparison, entry: Entry, revision: str) -> bool:
    """Return whether the title is the start of a prompt that has a new marker there.

    Such a title may end in the middle of the secret, so the two titles cannot be compared.
    """

    def opens(tree: str) -> bool:
        messages = comparison.messages(comparison.pages(tree, ".jsonl"))
        prompt = next((each.content for each in messages if each.role == "user"), "")
        return " ".join(prompt.split()).startswith(entry.session.title.removesuffix("…"))

    return entry.session.title.endswith("…") and opens(entry.revision) and not opens(revision)
