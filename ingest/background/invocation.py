"""The environment that a later run of cly needs, in another directory and without a shell."""

import os
import re

from cly.ingest.agents.stores import listed_stores, profile_variables
from cly.ingest.pipeline.exclusions import Exclusions

_LOCATION = re.compile(
    r"CLY_CONFIG|AIDER_CHAT_HISTORY_FILE"
    r"|(?:CLY|XDG|CLAUDE|CODEX|GEMINI|QWEN|KIMI|COPILOT|PI|OPENCODE|CLINE|CURSOR)"
    r"_(?:\w+_)?(?:HOME|DIR)"
)
_PER_LOGIN = ("XDG_RUNTIME_DIR",)
_SETTINGS = (
    "PATH", "AWS_PROFILE", "CLY_TERMINAL", "CLY_LAUNCHER", "CLY_NATIVE_DISCOVERY",
    "OPENCODE_DB",  # no location: it is relative to OpenCode's store
)  # fmt: skip


def locations() -> dict[str, str]:
    """The variables that say where the library and the agents' stores are, made absolute."""
    return {
        name: os.path.abspath(os.path.expanduser(value))
        for name, value in sorted(os.environ.items())
        if value and _LOCATION.fullmatch(name) and name not in _PER_LOGIN
    }


def login_environment() -> dict[str, str]:
    """What a login service needs from this shell. It is written to a file, so no credential."""
    names = (*_SETTINGS, *_variables_in_config(), *profile_variables())
    return {name: os.environ[name] for name in names if name in os.environ} | locations()


def _variables_in_config() -> list[str]:
    """Without those in its paths, an exclusion would match nothing and a store would be missed."""
    paths = [path for roots in listed_stores().values() for path in roots]
    text = " ".join([*paths, *Exclusions.configured().directories])
    return ["".join(found) for found in re.findall(r"\$\{?(\w+)|%(\w+)%", text)]
