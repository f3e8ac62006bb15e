"""Tell which work must never be archived, by the config file's [exclude] table."""

import os
from fnmatch import fnmatchcase
from functools import cached_property

from cly.ingest.agents.catalog import canonical_agent
from cly.store.config.settings import Table, read_table
from cly.store.filters import ProjectFilter, directory_spellings, place_of
from cly.store.model import Session


class Exclusions(Table, frozen=True, dict=True):
    agents: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()  # each with all that is below it; * and ? are wildcards
    sessions: tuple[str, ...] = ()  # ID or AGENT:ID; the start of an id will do
    projects: tuple[str, ...] = ()  # a repository's name, or its origin; * and ? are wildcards

    @classmethod
    def configured(cls) -> "Exclusions":
        return read_table("exclude", cls)

    def has_agent(self, agent: str) -> bool:
        return agent in map(canonical_agent, self.agents)

    def has_session(self, agent: str, session_id: str) -> bool:
        for name in self.sessions:
            owner, _, rest = name.strip().partition(":")
            prefix = rest if rest and canonical_agent(owner) == agent else name.strip()
            if prefix and session_id.lower().startswith(prefix.lower()):
                return True
        return self.has_agent(agent)

    def has_place_of(self, session: Session) -> bool:
        """Tell whether the session ran in an excluded folder or project, in any of its clones."""
        if self.has_directory(session.directory):
            return True
        project = session.project
        if not project or not (self.directories or self.projects):
            return False
        from cly.store.projects.origins import normal_origin
        from cly.store.projects.worktrees import find_checkout

        names = [name.lower() for name in (project.name, project.origin) if name]
        patterns = [(normal_origin(name) or name).lower() for name in self.projects]
        if any(fnmatchcase(name, pattern) for name in names for pattern in patterns):
            return True
        # A worktree may lie outside the excluded folder that holds its repository.
        checkout = find_checkout(session.directory) if session.directory else None
        if checkout and self.has_directory(str(checkout.main_top / project.place)):
            return True
        return any(each.holds(session) for each in self._other_clones)

    @cached_property
    def _other_clones(self) -> list[ProjectFilter]:
        """Return what matches each excluded folder in the other checkouts of its repository."""
        from cly.store.projects.scope import in_folder

        folders = map(os.path.expandvars, filter(None, self.directories))
        return [project for folder in folders if (project := in_folder(folder).project)]

    def has_directory(self, directory: str | None) -> bool:
        """Tell whether a directory is excluded.

        Letter case is ignored, as it is by most file systems: in doubt, leave it out.
        """
        if not directory:
            return False
        place = place_of(directory).lower()
        for name in filter(None, map(os.path.expandvars, self.directories)):
            for spelling in (name,) if name.startswith("*") else directory_spellings(name):
                excluded = place_of(spelling).lower()
                if place.startswith(excluded) or fnmatchcase(place, excluded + "*"):
                    return True
        return False
