"""Tell where cly keeps things. Paths are strings: the hook and launcher cannot afford pathlib."""

import os


def home() -> str:
    return os.path.expanduser("~")


def library_home() -> str:
    return _chosen("CLY_LIBRARY_HOME") or os.path.join(data_home(), "library")


def data_home() -> str:
    return _xdg("XDG_DATA_HOME", ".local", "share")


def state_home() -> str:
    """Return the folder for what belongs to this machine and must not travel."""
    return _chosen("CLY_STATE_HOME") or _xdg("XDG_STATE_HOME", ".local", "state")


def teammates_home() -> str:
    """Return the library of the sessions that teammates share."""
    return os.path.join(state_home(), "shares", "teammates")


def config_home() -> str:
    return _xdg("XDG_CONFIG_HOME", ".config")


def config_path() -> str:
    return _chosen("CLY_CONFIG") or os.path.join(config_home(), "config.toml")


def _chosen(variable: str) -> str:
    value = os.environ.get(variable)
    return absolute(value) if value else ""


def _xdg(variable: str, *default: str) -> str:
    return os.path.join(_chosen(variable) or os.path.join(home(), *default), "cly")


def absolute(path: str) -> str:
    """Return a path that the user gave, so that it means the same in every directory."""
    return os.path.abspath(os.path.expanduser(path))
