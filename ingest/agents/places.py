"""Turning the places in the catalog into paths, which needs none of the agents' own code.

A place is one or more paths with ` or ` between them, and the first whose variables are all set
counts. Each part of a path is a name, a pattern with `*`, a `$VARIABLE`, or one of `_BASES`.
"""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from cly.ingest.agents.catalog import CATALOG

Environment = Mapping[str, str]


def home(env: Environment) -> Path:
    return Path(env.get("USERPROFILE" if os.name == "nt" else "HOME") or Path.home())


def chosen(env: Environment, variable: str) -> Path | None:
    """Return the path in an environment variable, with `~` expanded."""
    value = env.get(variable)
    if not value:
        return None
    is_own = value == "~" or value[:2] in ("~/", "~\\")
    return home(env) / value[2:] if is_own else Path(os.path.expanduser(value))


def application_data(env: Environment) -> Path:
    """Return the folder in which VS Code, its forks and other desktop programs keep their data."""
    if sys.platform == "darwin":
        return home(env) / "Library/Application Support"
    return _on_windows(env, "APPDATA") or chosen(env, "XDG_CONFIG_HOME") or home(env) / ".config"


def _on_windows(env: Environment, variable: str) -> Path | None:
    usual = home(env) / "AppData" / ("Roaming" if variable == "APPDATA" else "Local")
    return chosen(env, variable) or usual if sys.platform == "win32" else None


_BASES: dict[str, Callable[[Environment], Path | None]] = {
    "~": home,
    "{data}": lambda env: chosen(env, "XDG_DATA_HOME") or home(env) / ".local/share",
    "{apps}": application_data,
    "{roaming}": lambda env: _on_windows(env, "APPDATA"),
    "{local}": lambda env: _on_windows(env, "LOCALAPPDATA"),
}


def declared_stores(agent: str, env: Environment) -> list[Path]:
    """Return the agent's usual stores, existing or not, and then the further ones that exist."""
    row = CATALOG.get(agent)
    if not row:
        return []
    usual = [path for place in row.stores for path in _paths(place, env)]
    further = (path for place in row.further_stores for path in _paths(place, env))
    return list(dict.fromkeys([*usual, *filter(os.path.exists, further)]))


def _paths(place: str, env: Environment) -> list[Path]:
    for alternative in place.split(" or "):
        fixed, star, pattern = alternative.partition("*")
        folder, _, start = fixed.rpartition("/") if star else (fixed, "", "")
        parts = [_part(part, env) for part in folder.split("/")]
        if all(parts):
            path = Path(*filter(None, parts))
            if not star:
                return [path]
            matches = path.glob(start + star + pattern) if os.path.isdir(path) else ()
            return sorted(filter(os.path.isdir, matches))
    return []


def _part(part: str, env: Environment) -> Path | str | None:
    if part in _BASES:
        return _BASES[part](env)
    return chosen(env, part[1:]) if part.startswith("$") else part
