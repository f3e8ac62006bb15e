"""Find the settings files that take cly's hooks: one in each store of each agent with hooks."""

import os
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from cly.ingest.agents.catalog import agents_that_can, canonical_agent
from cly.ingest.agents.stores import configured_stores
from cly.restore.agents.registry import client_for
from cly.restore.hooks import backups
from cly.store.errors import UsageError


class HookFile(NamedTuple):
    agent: str
    path: str

    @property
    def store(self) -> str:
        return os.path.dirname(self.path)


def hooked_agents(chosen: Sequence[str] = ()) -> list[str]:
    able = list(agents_that_can("hooks"))
    names = list(dict.fromkeys(map(canonical_agent, chosen)))
    for name in names:
        if name not in able:
            raise UsageError(f"cly has no hooks for {name!r}.", hint=f"Choose: {', '.join(able)}.")
    return names or able


def hook_files_in_use(chosen: Sequence[str] = ()) -> list[HookFile]:
    """Return those of existing stores, and of the usual store of an installed or chosen agent."""
    hook_files = []
    for agent in hooked_agents(chosen):
        client = client_for(agent)
        stores = [
            store for store in map(str, configured_stores(agent)) if client.takes_hooks(store)
        ]
        if chosen or shutil.which(client.programs[0]):
            stores.insert(0, client.store(os.environ))
        hook_files += [HookFile(agent, os.path.join(store, client.hook_file)) for store in stores]
    return _distinct(hook_files)


def hook_files_ever_used(chosen: Sequence[str] = ()) -> list[HookFile]:
    """Return those in use, and those that an install wrote under an earlier profile or variable."""
    agents = hooked_agents(chosen)
    earlier = [HookFile(each.agent, each.path) for each in backups.every() if each.agent in agents]
    return _distinct([*hook_files_in_use(chosen), *earlier])


def _distinct(hook_files: Sequence[HookFile]) -> list[HookFile]:
    by_target: dict[str, HookFile] = {}
    for file in hook_files:
        by_target.setdefault(os.path.realpath(file.path), file)
    return list(by_target.values())
