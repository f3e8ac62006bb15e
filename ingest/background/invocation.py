"""Build the environment that a later run of cly needs, in another directory and without a shell."""

import os
import re

from cly.ingest.agents.catalog import CATALOG
from cly.ingest.agents.registry import store_variables
from cly.ingest.agents.stores import listed_stores, profile_variables
from cly.ingest.pipeline.exclusions import Exclusions
from cly.store.config.locations import absolute

_LOCATION = re.compile(r"CLY_CONFIG|(?:CLY|XDG)_(?:\w+_)?(?:HOME|DIR)")
_PER_LOGIN = ("XDG_RUNTIME_DIR",)
_SETTINGS = ("PATH", "AWS_PROFILE", "CLY_TERMINAL", "CLY_LAUNCHER", "CLY_NATIVE_DISCOVERY")


def locations() -> dict[str, str]:
    """Return the variables that say where the library and the stores are, made absolute."""
    stores = store_variables()
    return {
        name: absolute(value)
        for name, value in sorted(os.environ.items())
        if value and (name in stores or _LOCATION.fullmatch(name)) and name not in _PER_LOGIN
    }


def login_environment() -> dict[str, str]:
    """Return the variables that a login service needs from this shell.

    They are written to a file, so no credential is among them.
    """
    relative = (name for agent in CATALOG.values() for name in agent.relative_variables)
    names = (*_SETTINGS, *relative, *_variables_in_config(), *profile_variables())
    return {name: os.environ[name] for name in names if name in os.environ} | locations()


def _variables_in_config() -> list[str]:
    """Return the variables that the config file's paths use.

    Without them, an exclusion would match nothing and a store would be missed.
    """
    paths = [path for roots in listed_stores().values() for path in roots]
    text = " ".join([*paths, *Exclusions.configured().directories])
    return ["".join(found) for found in re.findall(r"\$\{?(\w+)|%(\w+)%", text)]
