"""Judge Codex's `-c key=value` overrides and profiles: which are saved, and which are a bypass."""

import os
import re

from cly.ingest.agents.codex.toml import parse_toml
from cly.restore.agents.flags import Option, Role
from cly.store.system.encoding import decode_text

_PLAIN_KEYS = """model model_reasoning_effort model_reasoning_summary model_verbosity service_tier
    model_context_window model_auto_compact_token_limit personality web_search tools.web_search
    approval_policy approvals_reviewer sandbox_mode sandbox_workspace_write.network_access
    sandbox_workspace_write.exclude_slash_tmp sandbox_workspace_write.exclude_tmpdir_env_var
    hide_agent_reasoning show_raw_agent_reasoning check_for_update_on_startup"""
_TRUSTED_KEYS = "model_provider profile default_permissions sandbox_workspace_write.writable_roots"
_SECRET_KEY = r"(?i)token|secret|passw|api_?key|header|\benv\b|environment_policy\.set"
_BYPASS_VALUE = r"danger[-_](full[-_]access|no[-_]sandbox)|disk-full-write-access"


def override(option: Option) -> tuple[str, str]:
    """Return the key and the bare value of a `-c` option, or "" for any other."""
    key, _, value = (option.value if option.name == "--config" else "").partition("=")
    return key.strip(), value.strip().strip("\"'")


def by_key(option: Option) -> Option:
    """Give an override the role that its key has."""
    if option.name != "--config" or option.role is Role.NEVER:
        return option
    key = override(option)[0]
    if key in _PLAIN_KEYS.split():
        return option
    if key in _TRUSTED_KEYS.split() or re.fullmatch(r"features\.\w+", key):
        return option._replace(role=Role.TRUSTED)
    if re.search(_SECRET_KEY, key):
        return option._replace(role=Role.SECRET, values=())
    return option._replace(role=Role.TEXT)


def never_asks(option: Option) -> bool:
    if option.name == "--ask-for-approval":
        return option.value == "never"
    return override(option) == ("approval_policy", "never")


def sets_bypass(option: Option, store: str) -> bool:
    key, value = override(option)
    if option.name == "--profile" or key == "profile":
        return _names_bypass(_profile(store, value or option.value))
    if key == "bypass_hook_trust":
        return value != "false"
    if not re.search("sandbox|permission|profiles", key):
        return False
    return _names_bypass((value, _toml(f"value = {option.value.partition('=')[2]}")))


def _names_bypass(settings: object) -> bool:
    return bool(re.search(_BYPASS_VALUE, repr(settings), re.IGNORECASE))


def _profile(store: str, name: str) -> object:
    """Return a profile's settings, from its own file or an older version's table."""
    main, own = (_read(os.path.join(store, f"{stem}config.toml")) for stem in ("", f"{name}."))
    settings = _toml(main)
    tables = settings.get("profiles")
    table = tables.get(name) if isinstance(tables, dict) else None
    # A file that cannot be parsed is searched as text, so that doubt counts as a bypass.
    return _toml(own) or own, table if settings else main


def _toml(text: str) -> dict[str, object]:
    try:
        return parse_toml(text)
    except (ValueError, RecursionError):
        return {}


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return decode_text(file.read(), errors="replace")
    except OSError:
        return ""
