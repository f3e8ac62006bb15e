"""Read tags and chosen titles. They lie outside a session's folder, so a capture leaves them."""

from contextlib import suppress

import msgspec

from cly.store.git.objects import BLOB, Readable, read_tree, tree_at
from cly.store.system.controls import escape_json_controls, plain_line
from cly.store.system.unicode_paths import nfc
from cly.store.tree.layout import LABELS

TITLE_FILE = "title.json"
TAG_PREFIX = "tag-"


class Label(msgspec.Struct, frozen=True, omit_defaults=True):
    """This is one file: a title or a tag.

    Of two about the same thing, the higher sequence counts.
    """

    sequence: int
    text: str
    removed: bool = False

    def encode(self) -> bytes:
        return escape_json_controls(msgspec.json.encode(self)) + b"\n"


class Labels(msgspec.Struct, frozen=True):
    """This says what a session's label files add up to."""

    title: str = ""
    tags: tuple[str, ...] = ()


def tag_key(name: str) -> str:
    """Return the spelling by which tags are compared, which ignores letter case."""
    return nfc(plain_line(name).casefold())


def decode_label(data: bytes) -> Label | None:
    """Return the label, or None for a malformed file, which must not hide the others."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(data, type=Label)
    return None


def labels_tree(objects: Readable, root: str, key: str) -> str:
    """Return the folder that holds the labels of the session with this key."""
    return tree_at(objects, root, f"{LABELS}/{key}")


def label_files(objects: Readable, tree: str) -> dict[str, Label]:
    """Return the labels in one session's folder by file name, the oldest first."""
    blobs = {name: node.oid for name, node in read_tree(objects, tree).items() if node.kind == BLOB}
    found = {name: label for name in blobs if (label := decode_label(objects.read(blobs[name])))}
    return dict(sorted(found.items(), key=lambda item: (item[1].sequence, item[0])))


def read_labels(objects: Readable, tree: str) -> Labels:
    """Return the title and the tags that one session's folder of labels gives it."""
    files = label_files(objects, tree)
    title = files.get(TITLE_FILE)
    newest = {tag_key(tag.text): tag for name, tag in files.items() if name.startswith(TAG_PREFIX)}
    tags = (tag.text for _, tag in sorted(newest.items()) if not tag.removed)
    return Labels(title.text if title and not title.removed else "", tuple(tags))
