"""`cly.json`, which makes a tree a library and gives its format."""

import msgspec

from cly.store.errors import ClyError, FormatTooNew, LibraryDamaged
from cly.store.git.objects import Readable, look_up
from cly.store.tree.layout import MANIFEST
from cly.store.version import FORMAT

CONTENT = b'{"format": %d}\n' % FORMAT


class _Manifest(msgspec.Struct):
    format: int


class NotALibrary(ClyError):
    code = "library-foreign"

    def __init__(self, where: str) -> None:
        super().__init__(
            f"{where} holds a git repository that is not a cly library.",
            hint="Set CLY_LIBRARY_HOME to another folder. Nothing was changed.",
        )


def check_format(objects: Readable, root: str, where: str) -> None:
    node = look_up(objects, root, MANIFEST)
    if not node:
        raise NotALibrary(where)
    try:
        version = msgspec.json.decode(objects.read(node.oid), type=_Manifest).format
    except ValueError as error:
        raise LibraryDamaged(f"{MANIFEST} in {where} cannot be read: {error}.") from None
    if version > FORMAT:
        raise FormatTooNew(where, version)
