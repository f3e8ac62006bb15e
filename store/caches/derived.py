"""Write each whole conversation to files beside `.git`, for editors, grep and models."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from cly.store.caches.catalog import Catalog
from cly.store.caches.documents import MARKS, Document, End
from cly.store.git.objects import Readable
from cly.store.model import Entry
from cly.store.system.files import (
    begins_with,
    create_private,
    is_draft,
    make_private_folder,
    names_in,
    remove_file,
    replacing,
)
from cly.store.tree.layout import SESSIONS


class MonthPlan(NamedTuple):
    month: str
    entries: list[Entry]  # whose files are to be written
    unclaimed: set[str]  # the names in the folder that no current session has
    ends: dict[str, bytes]  # where the long files can be continued, by name


class Written(NamedTuple):
    stamps: dict[str, str]  # by month
    ends: dict[tuple[str, str], bytes]  # by month and name


class _Draft(NamedTuple):
    path: str
    end: End | None = None


class Drafts:
    """Drafts are written ahead of their commit, which then only has to move them into place."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._drafts: dict[tuple[str, ...], _Draft] = {}

    def add(self, objects: Readable, entry: Entry) -> None:
        for suffix in MARKS if entry.session.is_listed else ():
            if (key := _draft_key(entry, suffix)) not in self._drafts:
                path = f"{self._scratch}{os.sep}{os.urandom(8).hex()}"
                self._drafts[key] = _Draft(path)
                with create_private(path) as out:
                    self._drafts[key] = _Draft(path, Document.of(objects, entry, suffix).write(out))

    def place(self, entry: Entry, path: Path) -> _Draft | None:
        """Move a draft there. Return None if there is none, or `.git` is on another file system."""
        key = _draft_key(entry, path.suffix)
        try:
            os.replace(self._drafts[key].path, path)
        except (KeyError, OSError):
            return None
        return self._drafts.pop(key)

    def discard(self) -> None:
        while self._drafts:
            with suppress(OSError):
                os.unlink(self._drafts.popitem()[1].path)


def _draft_key(entry: Entry, suffix: str) -> tuple[str, ...]:
    return entry.folder, entry.tree, entry.session.title, suffix  # A rename changes no tree.


def derived_path(root: Path, entry: Entry, suffix: str = ".md") -> Path:
    """Return where the file is: at ID.md, or at ID.cly.md where another file had that name."""
    path = root / f"{entry.folder}{suffix}"
    is_free = not os.path.lexists(path) or is_derived(path)
    return path if is_free else root / f"{entry.folder}.cly{suffix}"


def is_derived(path: Path) -> bool:
    return path.suffix in MARKS and begins_with(path, MARKS[path.suffix])


def stale_months(root: Path, catalog: Catalog) -> list[str]:
    """Return the month folders whose sessions or files changed since the last refresh."""
    months = catalog.derived_months()
    stale = [month for month, stamp in months.items() if stamp != _stamp(root / month)]
    if catalog.is_new():
        on_disk = (path.relative_to(root).as_posix() for path in root.glob(f"{SESSIONS}/*/*/"))
        stale += [month for month in on_disk if month not in months]
    return stale


def refresh_derived(root: Path, catalog: Catalog, objects: Readable) -> None:
    """Write what is missing or old, and remove what has no session. Needs the library's lock."""
    catalog.mark_derived(*write_derived(root, objects, plan_derived(root, catalog)))


def plan_derived(root: Path, catalog: Catalog) -> list[MonthPlan]:
    return [_plan_month(root, catalog, month) for month in stale_months(root, catalog)]


def _plan_month(root: Path, catalog: Catalog, month: str) -> MonthPlan:
    """Plan by whole sets, since each new message has a month of thousands of sessions planned."""
    present = set(names_in(root / month))
    is_current = catalog.derived_sessions(month)
    usual = _usual_names(is_current)
    missing, others = usual - present, present - usual
    stems = {stem for stem, current in is_current.items() if not current}
    stems |= {name.rpartition(".")[0] for name in missing}
    stems |= {name.rpartition(".cly.")[0] for name in others} & is_current.keys()
    entries = [catalog.entry_at(f"{month}/{stem}") for stem in sorted(stems)]
    ends = catalog.derived_ends(month) if entries else {}
    return MonthPlan(month, entries, others | (_usual_names(stems) & present), ends)


def _usual_names(stems: Iterable[str]) -> set[str]:
    return {stem + suffix for stem in stems for suffix in MARKS}


def write_derived(
    root: Path, objects: Readable, plans: list[MonthPlan], drafts: Drafts | None = None
) -> Written:
    """Carry out the plans without touching the catalog, and return what it is to note."""
    ends = {}
    for month, entries, unclaimed, old in plans:
        if entries:
            make_private_folder(root / month)
        written = set()
        for entry, suffix in product(entries, MARKS):
            path = derived_path(root, entry, suffix)
            if end := _write_file(objects, entry, path, old.get(path.name), drafts):
                ends[month, path.name] = end
            written.add(path.name)
        for name in unclaimed - written:
            path = root / month / name
            if is_derived(path) or is_draft(name):
                remove_file(path)
    return Written({plan.month: _stamp(root / plan.month) for plan in plans}, ends)


def _write_file(
    objects: Readable, entry: Entry, path: Path, old: bytes | None, drafts: Drafts | None
) -> bytes | None:
    """Bring one file up to date, and return where it can be continued if it is a long one."""
    if drafts and (draft := drafts.place(entry, path)):
        return draft.end.stamped(path) if draft.end else None
    document = Document.of(objects, entry, path.suffix)
    end = document.append_to(path, old) if old else None
    if not end:
        with replacing(path, durable=False) as out:
            end = document.write(out)
    return end.stamped(path) if end else None


def _stamp(folder: Path) -> str:
    try:
        return str(folder.stat().st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return "absent"
