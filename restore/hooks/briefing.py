"""Turn the brief on and off. The SessionStart hook gives it, so no further hook is added."""

from collections.abc import Sequence

from cly.restore.brief.consent import give_consent, is_briefed, withdraw_consent
from cly.restore.hooks.hook_files import hook_files_in_use, hooked_agents
from cly.restore.hooks.installation import SettingsEdit, carry_out, plan_install


def install_brief(agents: Sequence[str] = (), *, dry_run: bool = False) -> list[SettingsEdit]:
    """Give the brief to these agents, or to all that are found, adding cly's hooks if need be."""
    planned = plan_install(hook_files_in_use(agents))
    if dry_run:
        return planned
    changes = [carry_out(change) for change in planned]
    for change in changes:
        if not change.problem:
            give_consent(change.file.agent)
    return changes


def remove_brief(agents: Sequence[str] = (), *, dry_run: bool = False) -> list[str]:
    """Stop giving the brief, and return the agents that had it. The hooks stay, for recovery."""
    briefed = [agent for agent in hooked_agents(agents) if is_briefed(agent)]
    for agent in () if dry_run else briefed:
        withdraw_consent(agent)
    return briefed
