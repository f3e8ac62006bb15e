"""Decide what `setup` is to do. Every question comes before the first change."""

import shutil
from collections.abc import Sequence

from msgspec import Struct

from cly.cli.interaction import ask, ask_yes_or_no
from cly.cli.output import tell
from cly.cli.setup.backup import plan_backup
from cly.cli.text import short_path
from cly.ingest.agents.catalog import CATALOG, agents_that_can, can
from cly.ingest.agents.stores import configured_stores
from cly.ingest.background.settings import current_settings
from cly.ingest.pipeline.exclusions import Exclusions
from cly.restore.agents.registry import client_for
from cly.restore.brief.consent import is_briefed
from cly.restore.hooks import mcp
from cly.store.errors import ClyError
from cly.store.remotes.address import Address
from cly.store.sync.configure import choose_remotes
from cly.store.sync.memory import recall


class Choices(Struct):
    agents: list[str]  # those found whose settings cly can change
    backup: str | None
    key: str | None
    mcp: bool
    brief: bool
    unconfirmed: list[str] = []  # remotes that have never had the library, and were not agreed to


def choose(
    backup: str | None, key: str | None, *, with_mcp: bool | None, brief: bool | None, asks: bool
) -> Choices:
    choices = Choices(_found_agents(), backup, key, with_mcp is not False, brief is not False)
    remotes = choose_remotes(None, required=False)
    if asks:
        tell("cly will archive your agents' conversations, and go on doing so in the background.")
        if not (backup or remotes):
            tell("An encrypted backup can go to a folder, a git repository or a URL such as s3://…")
            choices.backup = ask("Where should it go? Enter skips the backup:") or None
        if choices.backup and not key and _needs_key(choices.backup):
            choices.key = ask("That place holds a backup. Where is its key file?") or None
    for name, remote in {} if current_settings().sync else remotes.items():
        is_named = choices.backup and Address.recognised(choices.backup).full == remote.url
        is_from_setup = is_named or name.partition("-")[0] == "backup"
        if recall(remote).synced or (remote.is_encrypted and is_from_setup):
            continue
        question = f"Send your whole library to {name} ({short_path(remote.url)})?"
        if not (asks and ask_yes_or_no(question, default=False)):
            choices.unconfirmed.append(name)
    if asks:
        _ask_about_agents(choices, asks_mcp=with_mcp is None, asks_brief=brief is None)
    return choices


def titles(agents: Sequence[str]) -> str:
    return ", ".join(CATALOG[agent].title if agent in CATALOG else agent for agent in agents)


def _ask_about_agents(choices: Choices, *, asks_mcp: bool, asks_brief: bool) -> None:
    able = [agent for agent in choices.agents if can(agent, "mcp")]
    lacking = [agent for agent in able if mcp.register(agent, dry_run=True).action != "unchanged"]
    unbriefed = [agent for agent in choices.agents if can(agent, "hooks") and not is_briefed(agent)]
    if (asks_mcp and lacking) or (asks_brief and unbriefed):
        tell("What an agent reads of your history goes to its provider, whichever agent wrote it.")
    if asks_mcp and lacking:
        choices.mcp = ask_yes_or_no(f"Let {titles(lacking)} search your history (MCP)?")
    if asks_brief and unbriefed:
        question = f"Start {titles(unbriefed)} with a brief of the project's earlier sessions?"
        choices.brief = ask_yes_or_no(question)


def _found_agents() -> list[str]:
    exclusions = Exclusions.configured()
    return [
        agent
        for agent in agents_that_can("launch")
        if not exclusions.has_agent(agent)
        and (
            shutil.which(client_for(agent).programs[0])
            or any(store.is_dir() for store in configured_stores(agent))
        )
    ]


def _needs_key(url: str) -> bool:
    try:
        plan_backup(url, None)
    except (ClyError, OSError) as error:  # Any other is told when the step is taken.
        return getattr(error, "code", "") == "key-required"
    return False
