"""Define the root's files: `cly.json`, which makes a tree a library, and those for plain git."""

import msgspec

from cly.store.errors import ClyError, FormatTooNew, LibraryDamaged
from cly.store.git.objects import Readable, look_up
from cly.store.git.repository import DIFF_RULES
from cly.store.tree.layout import ATTRIBUTES, MANIFEST, README

# Of the library alone. Remotes, bundles, snapshots and state files each have their own number.
LIBRARY_FORMAT = 2

_README = b"""\
# A cly library

This repository is an archive of conversations with coding agents, written by cly.
Each conversation is a folder `sessions/AGENT/YYYY-MM/ID`, whose README gives its title and
links to its pages. Tags and chosen titles are in `labels`.

| Command | Shows |
|---|---|
| `git log --oneline` | What was archived, by project and title |
| `git log -i --grep=WORD` | The commits whose projects or titles hold a word |
| `git log -p -- '*/ID*/prose/*.md'` | How one conversation grew |
| `git grep -i WORD main -- '*.md'` | Every line of prose that holds a word |
| `git log --author=MACHINE` | What one machine archived |

Read it with any tool, and change it only with cly. `cly erase` and `cly redact --rewrite`
rewrite the history, and do not reach a clone that you made.
"""

# Part of the format, since merging upgrades: every device must write the same bytes.
ROOT_FILES = {
    MANIFEST: b'{"format": %d}\n' % LIBRARY_FORMAT,
    README: _README,
    # Converting line ends in a checkout would change the sizes that `session.json` states.
    ATTRIBUTES: b"* -text\n" + DIFF_RULES.encode(),
}


class _Manifest(msgspec.Struct):
    format: int


class NotALibrary(ClyError):
    code = "library-foreign"

    def __init__(self, where: str) -> None:
        super().__init__(
            f"{where} holds a git repository that is not a cly library.",
            hint="Set CLY_LIBRARY_HOME to another folder. Nothing was changed.",
        )


def format_of(objects: Readable, root: str, where: str = "the library") -> int:
    """Return the format that a root tree states, or 0 if it states none."""
    node = look_up(objects, root, MANIFEST)
    try:
        return msgspec.json.decode(objects.read(node.oid), type=_Manifest).format if node else 0
    except ValueError as error:
        raise LibraryDamaged(f"{MANIFEST} in {where} cannot be read: {error}.") from None


def check_format(objects: Readable, root: str, where: str) -> None:
    """Refuse a root tree that is no library's, or that a newer cly wrote."""
    version = format_of(objects, root, where)
    if not version:
        raise NotALibrary(where)
    if version > LIBRARY_FORMAT:
        raise FormatTooNew(where, version)
