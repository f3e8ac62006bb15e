"""Choose sessions by the one filter that commands, the viewer and MCP share."""

import os

import msgspec

from cly.store.config.locations import absolute
from cly.store.model import OWNER_MARK, Session
from cly.store.system.text import well_formed
from cly.store.system.unicode_paths import as_on_disk, nfc
from cly.store.tree.labels import tag_key

MINE, THEIRS = "me", "others"  # as an owner; no member of a share has these names


class ProjectFilter(msgspec.Struct, frozen=True):
    """This matches the sessions of one repository, in any clone and on any machine."""

    root: str | None  # A session needs this root commit or this origin.
    origin: str | None
    place: str = ""  # in or below this folder of the repository
    # Forks that have the same root commit, and that the config file sets apart.
    other_origins: tuple[str, ...] = ()
    other_directories: tuple[str, ...] = ()

    def holds(self, session: Session) -> bool:
        """Apply the condition of `sql` to a session that may not be in a catalog."""
        project, others = session.project, tuple(map(place_of, self.other_directories))
        return bool(
            project
            and (project.root == (self.root or "") or project.origin == (self.origin or ""))
            and place_inside(project.place).startswith(place_inside(self.place))
            and project.origin not in self.other_origins
            and not place_of(session.directory or "").startswith(others)
        )

    def sql(self) -> tuple[str, list[object]]:
        conditions = ["(root = ? OR origin = ?)", "instr(inside, ?) = 1"]
        conditions += ["origin IS NOT ?"] * len(self.other_origins)
        conditions += ["instr(place, ?) IS NOT 1"] * len(self.other_directories)
        others = [*self.other_origins, *map(place_of, map(well_formed, self.other_directories))]
        return " AND ".join(conditions), [self.root, self.origin, place_inside(self.place), *others]


class Filter(msgspec.Struct, frozen=True, kw_only=True):
    """This is a choice of sessions, in which every field that is set must match.

    Times are in the stored form.
    """

    agents: tuple[str, ...] = ()
    branch: str | None = None
    directories: tuple[str, ...] = ()  # each with all that is below it
    project: ProjectFilter | None = None  # its sessions match as those in `directories` do
    tags: tuple[str, ...] = ()  # all of them, in any letter case
    host: str | None = None
    owner: str | None = None  # MINE, THEIRS or one teammate
    since: str | None = None  # active at or after
    until: str | None = None  # started before
    folders: tuple[str, ...] | None = None  # only these entries, as another index chose them
    without: str | None = None  # not the session with this id
    unlisted: bool = False  # also subagents and sessions without prose

    def sql(self) -> tuple[str, list[object]]:
        """Return a condition on the catalog's `sessions` table, and its parameters."""
        conditions = ["1" if self.unlisted else "listed"]
        values: list[object] = []
        for column, choices in (("agent", self.agents or None), ("folder", self.folders)):
            if choices is not None:
                conditions.append(f"{column} IN (SELECT value FROM json_each(?))")
                values.append(msgspec.json.encode([*map(well_formed, choices)]).decode())
        if self.branch is not None:
            conditions.append("instr(branches, char(10) || ? || char(10))")
            values.append(well_formed(self.branch))
        if self.owner is not None:
            conditions.append(f"{'NOT ' * (self.owner == MINE)}instr(folder, ?)")
            is_named = self.owner not in (MINE, THEIRS)
            values.append(f"/{well_formed(self.owner)}" * is_named + OWNER_MARK)
        for tag in self.tags:
            conditions.append("session_key IN (SELECT session_key FROM tags WHERE tag = ?)")
            values.append(tag_key(well_formed(tag)))
        comparisons = {"host =": self.host, "updated >=": self.since, "started <": self.until}
        comparisons["session_id !="] = self.without
        for comparison, value in comparisons.items():
            if value is not None:
                conditions.append(f"{comparison} ?")
                values.append(well_formed(value))
        places = ["instr(place, ?) = 1"] * len(self.directories)
        values += [place_of(well_formed(directory)) for directory in self.directories]
        if self.project:
            condition, parameters = self.project.sql()
            places.append(condition)
            values += parameters
        if places:
            conditions.append(f"({' OR '.join(places)})")
        return " AND ".join(conditions), values


def place_of(directory: str) -> str:
    """Return a spelling in which a folder is a prefix of exactly the folders below it."""
    is_windows = directory[1:3] in (":\\", ":/") or directory.startswith("\\\\")
    spelling = directory.replace("\\", "/").lower() if is_windows else directory
    return nfc(spelling).rstrip("/") + "/"


def place_inside(place: str) -> str:
    """Return the spelling of `place_of` for a folder below the top of a repository."""
    return place_of(f"/{place}")


def directory_spellings(directory: str) -> tuple[str, ...]:
    """Return a folder as the user named it, and with links resolved, as most agents record it."""
    if directory[1:3] in (":\\", ":/") and os.name != "nt":
        return (directory,)
    path = as_on_disk(absolute(directory))
    return tuple(dict.fromkeys([path, os.path.realpath(path)]))
