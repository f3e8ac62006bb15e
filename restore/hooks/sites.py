"""The settings files that take cly's hooks: one in each store of each agent that has hooks."""

import os
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from cly.ingest.agents.registry import canonical_agent
from cly.ingest.agents.stores import configured_stores
from cly.restore.agents.registry import AGENTS, client_for
from cly.restore.hooks import backups
from cly.store.errors import UsageError


class Site(NamedTuple):
    agent: str
    path: str

    @property
    def store(self) -> str:
        return os.path.dirname(self.path)


def hooked_agents(chosen: Sequence[str] = ()) -> list[str]:
    able = [agent for agent in AGENTS if client_for(agent).hook_file]
    names = list(dict.fromkeys(map(canonical_agent, chosen)))
    for name in names:
        if name not in able:
            raise UsageError(f"cly has no hooks for {name!r}.", hint=f"Choose: {', '.join(able)}.")
    return names or able


def sites_in_use(chosen: Sequence[str] = ()) -> list[Site]:
    """In the stores that exist, and the usual store of an agent that is installed or chosen."""
    sites = []
    for agent in hooked_agents(chosen):
        client = client_for(agent)
        stores = [str(store) for store in configured_stores(agent) if store.is_dir()]
        if chosen or shutil.which(client.programs[0]):
            stores.insert(0, client.store(os.environ))
        sites += [Site(agent, os.path.join(store, client.hook_file)) for store in stores]
    return _distinct(sites)


def sites_ever_used(chosen: Sequence[str] = ()) -> list[Site]:
    """Also where an earlier install wrote, under a profile or variable that is gone."""
    agents = hooked_agents(chosen)
    earlier = [Site(each.agent, each.path) for each in backups.every() if each.agent in agents]
    return _distinct([*sites_in_use(chosen), *earlier])


def _distinct(sites: Sequence[Site]) -> list[Site]:
    by_target: dict[str, Site] = {}
    for site in sites:
        by_target.setdefault(os.path.realpath(site.path), site)
    return list(by_target.values())
