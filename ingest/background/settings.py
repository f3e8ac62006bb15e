"""Read and save the config file's [service] table, and what overrides it until a login."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from cly.ingest.background import released
from cly.store.config.file import editing_config, read_config
from cly.store.config.locations import state_home
from cly.store.config.settings import Table, read_table
from cly.store.errors import UsageError
from cly.store.system.files import write_atomic

Changes = Mapping[str, Any]  # some fields of ServiceSettings

_SHORTEST, _LONGEST = 0.1, 30 * 86400
_Seconds = Annotated[float, msgspec.Meta(ge=_SHORTEST, le=_LONGEST)]


class ServiceSettings(Table, frozen=True):
    collect: bool = False
    interval: _Seconds = 900
    agents: tuple[str, ...] = ()
    sync: bool = False
    publish: bool = False
    checkpoint: bool = False
    checkpoint_interval: _Seconds = 60
    restore_on_login: bool = True
    offer_recovery: bool = False

    @property
    def opens_windows(self) -> bool:
        return self.checkpoint or self.offer_recovery

    @property
    def starts_at_login(self) -> bool:
        return self.collect or self.opens_windows


def check_interval(seconds: float) -> None:
    if not _SHORTEST <= seconds <= _LONGEST:
        hint = f"Give seconds, from {_SHORTEST} to {_LONGEST}."
        raise UsageError(f"--interval {seconds:g} is out of range.", hint=hint)


def saved_settings() -> ServiceSettings:
    """Return what a login starts with."""
    return _changed(read_table("service", ServiceSettings), unsaved_released_settings())


def current_settings() -> ServiceSettings:
    """Return what is to run now."""
    return _changed(saved_settings(), read_overrides())


def unsaved_released_settings() -> Changes:
    """Return what the three earlier services were told, where the config file says nothing."""
    found, table = released.settings(), read_config().get("service", {})
    return {k: v for k, v in found.items() if not (isinstance(table, dict) and k in table)}


def save_settings(changes: Changes) -> None:
    """Write these fields to the config file, and drop what overrode them."""
    if changes:
        with editing_config() as document:
            table = document.setdefault("service", {})
            for key, value in msgspec.to_builtins(changes).items():
                is_whole = isinstance(value, float) and value.is_integer()
                table[key] = int(value) if is_whole else value
        # Whether the collector runs now is a matter apart from whether a login starts it.
        kept = {k: v for k, v in read_overrides().items() if k == "collect" or k not in changes}
        write_overrides(kept)


def read_overrides() -> Changes:
    try:
        with open(overrides_path(), "rb") as file:
            overrides = msgspec.json.decode(file.read(), type=dict[str, Any])
        msgspec.convert(overrides, ServiceSettings)
    except (FileNotFoundError, ValueError):
        return {}
    return overrides


def write_overrides(overrides: Changes, *, keep: str = "") -> None:
    """Keep only what differs from the config file, so that an edit of the rest takes effect."""
    saved = saved_settings()
    wanted = _changed(saved, overrides)
    differing = {name for name in overrides if getattr(wanted, name) != getattr(saved, name)}
    kept = {k: v for k, v in overrides.items() if k in differing or k == keep}
    if kept:
        write_atomic(overrides_path(), msgspec.json.encode(kept))
    elif os.path.exists(overrides_path()):
        os.unlink(overrides_path())


def overrides_path() -> str:
    return os.path.join(state_home(), "workers", "overrides.json")


def _changed(settings: ServiceSettings, changes: Changes) -> ServiceSettings:
    agents = tuple(changes.get("agents", settings.agents))
    return replace(settings, **{**changes, "agents": agents})
