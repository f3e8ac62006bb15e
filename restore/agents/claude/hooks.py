"""Tell what Claude Code's settings say about hooks, and about deleting old sessions."""

from cly.restore.hooks.agent_settings import AgentSettings, Retention, Setting

_USUAL_DAYS = 30


def _retention(setting: Setting) -> Retention:
    days = setting("cleanupPeriodDays")
    return Retention("cleanupPeriodDays", days if isinstance(days, int | float) else _USUAL_DAYS)


SETTINGS = AgentSettings((("disableAllHooks",), True), _retention)
