"""Tell what Qwen Code's settings say about hooks."""

from cly.restore.hooks.agent_settings import AgentSettings

SETTINGS = AgentSettings((("disableAllHooks",), True))
