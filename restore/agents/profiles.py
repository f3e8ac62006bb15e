"""Find profiles, each an agent with its executable, standing flags, environment and store."""

import os
from collections.abc import Mapping

from cly.ingest.agents.catalog import canonical_agent
from cly.ingest.agents.profiles import ProfileSettings, parse_profile, profile_tables
from cly.restore.agents.client import Client
from cly.restore.agents.registry import AGENTS, client_for
from cly.store.errors import ClyError, ConfigInvalid


class Profile(ProfileSettings):
    """This is a profile together with what its agent's client makes of it."""

    @property
    def client(self) -> Client:
        return client_for(self.kind)

    def environment(self, base: Mapping[str, str], store: str = "") -> dict[str, str]:
        """Return the agent's environment. `store` takes the place of the profile's own."""
        client = self.client
        env = self.with_variables(base, without=store and client.store_variable)
        store = store or (self.store and os.path.abspath(self.expand(self.store, env)))
        if store and client.store(env) != store:
            # Naming the default is not the same as saying nothing: Claude Code moves other files.
            env.pop(client.store_variable, None)
            env |= client.store_environment(store) if client.store(env) != store else {}
        return env

    def store_path(self) -> str:
        """Return the store that the agent uses when this profile starts it from here."""
        return self.client.store(self.environment(os.environ))


def find_profile(name: str) -> Profile | None:
    """Return the configured profile of this name, or else the known agent."""
    tables = profile_tables()
    if name in tables:
        return Profile(*parse_profile(name, tables[name]))
    return _built_in(canonical_agent(name)) if canonical_agent(name) in AGENTS else None


def require_profile(name: str) -> Profile:
    profile = find_profile(name)
    if not profile:
        hint = "See `cly profile list`, or add it with `cly profile set`."
        raise ClyError(f"There is no profile {name!r}.", hint=hint, code="profile-not-found")
    return profile


def all_profiles() -> list[Profile]:
    """Return every profile, the configured ones first."""
    tables = profile_tables()
    configured = [Profile(*parse_profile(name, table)) for name, table in tables.items()]
    return configured + [_built_in(agent) for agent in AGENTS if agent not in tables]


def profile_for(agent: str, store: str) -> Profile:
    """Return the profile for a run that cly did not launch: one on the same store, if any."""
    alike = [profile for profile in all_profiles() if profile.kind == agent]
    alike.sort(key=lambda profile: profile.name != agent)
    on_store = (p for p in alike if usable_store(p) == os.path.realpath(store))
    return next(on_store, _built_in(agent))


def usable_store(profile: Profile) -> str:
    """Return the real path of the profile's store, or "" where it has none, or lacks a variable."""
    try:
        return profile.store_path() and os.path.realpath(profile.store_path())
    except ConfigInvalid:
        return ""


def _built_in(agent: str) -> Profile:
    return Profile(agent, agent, agent)
