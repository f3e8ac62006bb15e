"""Tell whether the user has told Codex to trust cly's hooks."""

import os
import re

from cly.ingest.agents.codex.toml import parse_toml
from cly.restore.hooks.agent_settings import AgentSettings
from cly.restore.hooks.installation import read_settings
from cly.restore.hooks.settings_text import positions
from cly.store.system.encoding import decode_text


def _is_trusted(path: str) -> bool:
    """Return whether Codex has noted a trust for each of cly's hooks. Only the user can give it."""
    config = read_settings(os.path.join(os.path.dirname(path), "config.toml")) or b""
    try:
        state = parse_toml(decode_text(config))["hooks"]["state"]
        trusted = [key for key, entry in state.items() if entry.get("enabled", True)]
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return False
    return all(
        any(key.endswith(f"hooks.json:{_snake(event)}:{group}:{hook}") for key in trusted)
        for event, group, hook in positions(read_settings(path) or b"")
    )


def _snake(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


SETTINGS = AgentSettings(
    trust_advice="Start codex once, and trust cly's two hooks when it asks.", is_trusted=_is_trusted
)
