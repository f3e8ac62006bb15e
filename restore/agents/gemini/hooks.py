"""Tell what Gemini CLI's settings say about hooks, and about deleting old sessions."""

import re

from cly.restore.hooks.agent_settings import AgentSettings, Retention, Setting

_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_USUAL_DAYS = 30


def _retention(setting: Setting) -> Retention | None:
    keys = ("general", "sessionRetention")
    if setting(*keys, "enabled") is False:
        return None
    age = re.fullmatch(r"(\d{1,9})([hdwm])", str(setting(*keys, "maxAge")))
    count = setting(*keys, "maxCount")
    days = int(age[1]) * _DAYS_IN[age[2]] if age else _USUAL_DAYS
    return Retention(".".join(keys), days, count if isinstance(count, int) else None)


SETTINGS = AgentSettings((("hooksConfig", "enabled"), False), _retention)
