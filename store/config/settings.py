"""Parse the config file's tables into structs. Each feature declares the table that it owns."""

from typing import TypeVar

import msgspec

from cly.store.config.file import read_config
from cly.store.config.locations import config_path
from cly.store.errors import ConfigInvalid

T = TypeVar("T")

_TABLES = (
    "capture",
    "exclude",
    "notes",
    "prices",
    "profiles",
    "projects",
    "redaction",
    "remotes",
    "search",
    "service",
    "shares",
    "stores",
    "sync",
)


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """This is the base of the config file's tables.

    A misspelt key is an error: ignoring one could archive what the user excluded.
    """


def read_table(name: str, shape: type[T]) -> T:
    """Return table `name` of the config file. A missing table is an empty one."""
    config = read_config()
    if unknown := sorted(config.keys() - _TABLES):
        raise ConfigInvalid(
            f"{config_path()}: there is no table or key {unknown[0]!r}.",
            hint=f"The tables are: {', '.join(_TABLES)}.",
        )
    try:
        return msgspec.convert(config.get(name, {}), shape)
    except msgspec.ValidationError as error:
        raise ConfigInvalid(
            f"{config_path()}, table [{name}]: {error}.", hint="See docs/configuration.md."
        ) from None
