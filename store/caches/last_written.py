"""Note the last commit that this machine wrote, to notice when it falls off the branch.

It is noted in the state folder, because a program that copies the library overwrites all in there.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from cly.store.config.locations import library_home, state_home
from cly.store.errors import LibraryDamaged
from cly.store.git.database import Database
from cly.store.git.reach import is_ancestor
from cly.store.system.files import write_atomic


def note_written(database: Database, commit: str) -> None:
    """Note a commit of the user's library. Any other, such as a bundle's, is never copied."""
    if database.git_folder.parent == Path(library_home()):
        with suppress(OSError):  # The commit stands without the note.
            write_atomic(_path(database), commit.encode(), durable=False)


def has_fallen_off(database: Database, head: str | None) -> bool:
    """Return whether the library still has that commit, and `head` does not descend from it."""
    with suppress(OSError, LibraryDamaged):
        last = _path(database).read_text("latin-1")
        if head and last != head and re.fullmatch("[0-9a-f]{40}", last):
            return not is_ancestor(database, last, head)
    return False


def _path(database: Database) -> Path:
    name = crc32(os.fsencode(database.git_folder.absolute()))
    return Path(state_home(), "last-written", f"{name:08x}")
