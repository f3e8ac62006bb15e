"""What each agent's settings say about running hooks, and about deleting old sessions."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from cly.ingest.agents.codex.toml import parse_toml
from cly.restore.hooks.installation import read_settings
from cly.restore.hooks.settings_text import positions
from cly.store.system.encoding import decode_unicode

_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_USUAL_DAYS = 30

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


def _claude_retention(setting: Setting) -> Retention:
    days = setting("cleanupPeriodDays")
    return Retention("cleanupPeriodDays", days if isinstance(days, int | float) else _USUAL_DAYS)


def _gemini_retention(setting: Setting) -> Retention | None:
    keys = ("general", "sessionRetention")
    if setting(*keys, "enabled") is False:
        return None
    age = re.fullmatch(r"(\d{1,9})([hdwm])", str(setting(*keys, "maxAge")))
    count = setting(*keys, "maxCount")
    days = int(age[1]) * _DAYS_IN[age[2]] if age else _USUAL_DAYS
    return Retention(".".join(keys), days, count if isinstance(count, int) else None)


def _codex_trusts(path: str) -> bool:
    """Return whether Codex has noted a trust for each of cly's hooks. Only the user can give it."""
    config = read_settings(os.path.join(os.path.dirname(path), "config.toml")) or b""
    try:
        state = parse_toml(decode_unicode(config))["hooks"]["state"]
        trusted = [key for key, entry in state.items() if entry.get("enabled", True)]
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return False
    return all(
        any(key.endswith(f"hooks.json:{_snake(event)}:{group}:{hook}") for key in trusted)
        for event, group, hook in positions(read_settings(path) or b"")
    )


def _snake(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


AGENT_SETTINGS = {
    "claude": AgentSettings((("disableAllHooks",), True), _claude_retention),
    "codex": AgentSettings(
        trust_advice="Start codex once, and trust cly's two hooks when it asks.",
        is_trusted=_codex_trusts,
    ),
    "gemini": AgentSettings((("hooksConfig", "enabled"), False), _gemini_retention),
    "qwen": AgentSettings((("disableAllHooks",), True)),
}


def settings_of(agent: str) -> AgentSettings:
    return AGENT_SETTINGS.get(agent, AgentSettings())
