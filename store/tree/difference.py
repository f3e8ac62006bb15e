"""Find what changed between two revisions of a session."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from cly.store.git.objects import EMPTY_TREE, Readable
from cly.store.model import Message
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import decode_page


class Difference(Struct, frozen=True):
    change: Literal["added", "removed", "edited"]
    message: Message
    before: str | None = None  # the earlier content of an edited message


def differences(objects: Readable, old: str | None, new: str) -> Iterator[Difference]:
    """Compare by message id, reading only the pages that the two revisions do not share."""
    old_pages, new_pages = (
        list_pages(objects, tree or EMPTY_TREE, ".jsonl") for tree in (old, new)
    )
    shared = set(old_pages) & set(new_pages)

    def messages(pages: list[str]) -> Iterator[Message]:
        for page in pages:
            yield from () if page in shared else decode_page(objects.read(page))

    earlier = {message.id: message for message in messages(old_pages)}
    for message in messages(new_pages):
        before = earlier.pop(message.id, None)
        if not before:
            yield Difference("added", message)
        elif before.content != message.content:
            yield Difference("edited", message, before.content)
    yield from (Difference("removed", message) for message in earlier.values())
