"""Tell what each agent's settings say about running hooks, and about deleting old sessions."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from cly.ingest.agents.catalog import CATALOG, can

Setting = Callable[..., object]  # the value under these nested keys, or None


class Retention(NamedTuple):
    setting: str
    days: float | None  # None: never by age
    most: int | None = None  # sessions


class AgentSettings(NamedTuple):
    off_switch: tuple[tuple[str, ...], bool] | None = None  # the keys, and the value that is off
    retention: Callable[[Setting], Retention | None] = lambda _: None
    trust_advice: str = ""  # for an agent that runs a hook only once the user has trusted it
    is_trusted: Callable[[str], bool] = lambda _: True


def settings_of(agent: str) -> AgentSettings:
    if not can(agent, "hooks"):
        return AgentSettings()
    module = import_module(f"cly.restore.agents.{CATALOG[agent].folder}.hooks")
    settings: AgentSettings = module.SETTINGS
    return settings
