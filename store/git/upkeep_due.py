"""Decide what a writer does about the packs that it leaves behind."""

import time
from contextlib import suppress
from pathlib import Path

from cly.store.git.backlog import is_raw, of_like_size, weights
from cly.store.git.database import Database
from cly.store.system.files import names_in

# The folder of `.git` in which upkeep works. It stays after a failure, to delay the next try.
WORKSHOP = "cly-upkeep"
# The file of `.git` that says an erasure has yet to replace the packs.
PURGE_OWED = "cly-purge"

_RAW_PACKS_DUE = 16
_RAW_PACKS_OVERDUE = 48
_RETRY_SECONDS = 600


def is_upkeep_due(database: Database) -> bool:
    """Return whether enough raw packs have gathered, and no upkeep is at work or just failed."""
    if (database.git_folder / PURGE_OWED).exists():  # On Windows, upkeep would hold them open.
        return False
    with suppress(FileNotFoundError):
        if abs(time.time() - (database.git_folder / WORKSHOP).stat().st_mtime) < _RETRY_SECONDS:
            return False
    return len(_raw_packs(database)) >= _RAW_PACKS_DUE


def merge_if_overdue(database: Database) -> None:
    """Merge the smallest packs where upkeep cannot run, since each pack takes an open file.

    Needs the library's lock.
    """
    if len(raw := _raw_packs(database)) > _RAW_PACKS_OVERDUE:
        from cly.store.git.repack import repack

        repack(database, of_like_size(weights(raw))[:_RAW_PACKS_OVERDUE])


def _raw_packs(database: Database) -> list[Path]:
    names = names_in(database.pack_folder)
    stems = [name.removesuffix(".idx") for name in names if name.endswith(".idx") and is_raw(name)]
    return [database.pack_folder / f"{stem}.pack" for stem in stems if f"{stem}.pack" in names]
