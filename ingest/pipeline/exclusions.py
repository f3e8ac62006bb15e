"""Work that must never be archived: the config file's [exclude] table."""

import os
from fnmatch import fnmatchcase

from cly.ingest.agents.registry import canonical_agent
from cly.store.config.settings import Table, read_table
from cly.store.filters import directory_spellings, place_of


class Exclusions(Table, frozen=True):
    agents: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()  # each with all that is below it; * and ? are wildcards
    sessions: tuple[str, ...] = ()  # ID or AGENT:ID; the start of an id will do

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

    def has_directory(self, directory: str | None) -> bool:
        """Letter case is ignored, as it is by most file systems: in doubt, leave it out."""
        if not directory:
            return False
        place = place_of(directory).lower()
        for name in filter(None, map(os.path.expandvars, self.directories)):
            for spelling in (name,) if name.startswith("*") else directory_spellings(name):
                excluded = place_of(spelling).lower()
                if place.startswith(excluded) or fnmatchcase(place, excluded + "*"):
                    return True
        return False
