"""Find the files that differ in a checkout now, and the sessions that edited them."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.git import GitFailed, git
from cly.store.projects.identity import top_of
from cly.store.system.text import well_formed

_MOST_FILES = 200


def changed_files(top: Path) -> list[str]:
    """Return the changed, staged and new files, as paths from the top of the checkout."""
    try:
        names = os.fsdecode(git(top, "config", "--list", "--name-only", "-z")).split("\0")
        # Comparing a file would start its filter, which is a program that the repository names.
        filters = {name.rpartition(".")[0] for name in names if name.startswith("filter.")}
        if any("=" in name for name in filters):
            return []
        keys = ("clean=", "process=", "required=false")
        unset = [word for name in filters for key in keys for word in ("-c", f"{name}.{key}")]
        form = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        status = git(top, *unset, "status", *form, "--ignore-submodules=all")
    except GitFailed:
        return []
    return [well_formed(os.fsdecode(line[3:])) for line in status.split(b"\0") if line][
        :_MOST_FILES
    ]


def edited_by(
    library: Library, entries: Sequence[Entry], files: Sequence[str], seconds: float
) -> dict[str, list[str]]:
    """Return which of the files each session edited, by its folder, wherever its checkout was.

    Sessions whose tool calls are not indexed yet are read for at most `seconds`, in their order.
    """
    from cly.ingest.activity.index import Activity
    from cly.ingest.activity.paths import normal

    tops = {entry.folder: top_of(entry.session) or "" for entry in entries}
    names = {(top, normal(f"{top}/{file}")): file for top in set(tops.values()) for file in files}
    query = """SELECT DISTINCT folder, path FROM sessions CROSS JOIN files ON session = sessions.id
        CROSS JOIN made_edits ON file = files.id WHERE folder IN (SELECT value FROM json_each(?))
        AND +path IN (SELECT value FROM json_each(?))"""
    values = [msgspec.json.encode(each).decode() for each in ([*tops], [p for _, p in names])]
    found: dict[str, list[str]] = {}
    with Activity(library) as activity:
        deadline = time.monotonic() + seconds
        for entry in entries:
            if (left := deadline - time.monotonic()) <= 0:
                break
            activity.update_one(entry, left)
        for folder, path in activity.connection.execute(query, values):
            if file := names.get((tops[folder], path)):
                found.setdefault(folder, []).append(file)
    return found
