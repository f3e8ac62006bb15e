"""Choosing sessions: the one filter that commands, the viewer and MCP share."""

import os

import msgspec

from cly.store.system.text import well_formed
from cly.store.system.unicode_paths import as_on_disk, nfc


class Filter(msgspec.Struct, frozen=True, kw_only=True):
    """Every field that is set must match. Times are in the stored form."""

    agents: tuple[str, ...] = ()
    branch: str | None = None
    directories: tuple[str, ...] = ()  # each with all that is below it
    host: str | None = None
    since: str | None = None  # active at or after
    until: str | None = None  # started before
    folders: tuple[str, ...] | None = None  # only these entries, as another index chose them
    unlisted: bool = False  # also subagents and sessions without prose

    def sql(self) -> tuple[str, list[object]]:
        """A condition on the catalog's `sessions` table, and its parameters."""
        conditions = ["1" if self.unlisted else "listed"]
        values: list[object] = []
        for column, choices in (("agent", self.agents or None), ("folder", self.folders)):
            if choices is not None:
                conditions.append(f"{column} IN (SELECT value FROM json_each(?))")
                values.append(msgspec.json.encode([*map(well_formed, choices)]).decode())
        comparisons = {"branch =": self.branch, "host =": self.host}
        comparisons |= {"updated >=": self.since, "started <": self.until}
        for comparison, value in comparisons.items():
            if value is not None:
                conditions.append(f"{comparison} ?")
                values.append(well_formed(value))
        if self.directories:
            conditions.append(f"({' OR '.join(['instr(place, ?) = 1'] * len(self.directories))})")
            values += [place_of(well_formed(directory)) for directory in self.directories]
        return " AND ".join(conditions), values


def place_of(directory: str) -> str:
    """Return a spelling in which a folder is a prefix of exactly the folders below it."""
    is_windows = directory[1:3] in (":\\", ":/") or directory.startswith("\\\\")
    spelling = directory.replace("\\", "/").lower() if is_windows else directory
    return nfc(spelling).rstrip("/") + "/"


def directory_spellings(directory: str) -> tuple[str, ...]:
    """Return a folder as the user named it, and with links resolved, as most agents record it."""
    if directory[1:3] in (":\\", ":/") and os.name != "nt":
        return (directory,)
    path = as_on_disk(os.path.abspath(os.path.expanduser(directory)))
    return tuple(dict.fromkeys([path, os.path.realpath(path)]))
