"""Read the config file's profiles, as both the launcher and a capture read them."""

import os
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from cly.ingest.agents.catalog import CATALOG, DEFAULT_AGENT, canonical_agent
from cly.store.config.file import read_config, toml_path
from cly.store.config.original_file import split_words
from cly.store.errors import ConfigInvalid
from cly.store.system.processes import program_name

_TEXT_KEYS = ("kind", "bin", "store", "dir")
_VARIABLE = r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})"


class ProfileSettings(NamedTuple):
    """This is a profile as it is written. `$VARIABLE` and `~` are expanded when it is used."""

    name: str
    kind: str
    bin: str
    flags: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    store: str = ""
    dir: str = ""
    configured: bool = False  # False for a known agent that the file does not mention

    def expand(self, text: str, env: Mapping[str, str], *, strict: bool = True) -> str:
        """Fill in `~` and variables. An unset one is an error if `strict`, and else stays."""

        def value(found: re.Match[str]) -> str:
            name = found[2] or found[3]
            if strict and name and name not in env:
                message = f"Profile {self.name} needs the variable {name}, which is not set."
                raise ConfigInvalid(message, hint="Set it, or write $$ for a plain dollar sign.")
            return env.get(name, found[0]) if name else "$"

        text = os.path.expanduser(text)
        return re.sub(_VARIABLE, value, text, flags=re.ASCII) if "$" in text else text

    def with_variables(
        self, base: Mapping[str, str], *, strict: bool = True, without: str = ""
    ) -> dict[str, str]:
        """Return `base` with the profile's variables, each of which may use those before it."""
        env = dict(base)
        for name, value in self.env.items():
            if name != without:
                env[name] = self.expand(value, env, strict=strict)
        return env


def profile_tables() -> dict[str, object]:
    tables = read_config().get("profiles", {})
    if not isinstance(tables, dict):
        raise ConfigInvalid(f"{toml_path()}: `profiles` must be a table.", hint="See docs/desk.md.")
    return tables


def parse_profile(name: str, table: object, known: Collection[str] = CATALOG) -> ProfileSettings:
    """Check a table. Its agent is `kind`, or else a `known` program, or else its name.

    The launcher has no time to import msgspec, which checks the other tables.
    """
    if not isinstance(table, dict):
        raise _invalid(name, "expected a table")
    for key in table.keys() - {*_TEXT_KEYS, "flags", "env"}:
        raise _invalid(name, f"unknown key `{key}`")
    for key in _TEXT_KEYS:
        if not _is_text(table.get(key, "")):
            raise _invalid(name, f"`{key}` must be a string")
    kind, program, store, directory = (table.get(key, "") for key in _TEXT_KEYS)
    flags, env, kind = table.get("flags", []), table.get("env", {}), canonical_agent(kind)
    flags = split_words(flags) if isinstance(flags, str) else flags
    if not isinstance(flags, list) or not all(map(_is_text, flags)):
        raise _invalid(name, "`flags` must be a list of strings")
    if not isinstance(env, dict) or not all(map(_is_text, [*env, *env.values()])):
        raise _invalid(name, "`env` must be a table of strings")
    if not all(variable and "=" not in variable for variable in env):
        raise _invalid(name, "`env` has a name that no variable can have")
    if not re.fullmatch(r"[\w-]*(\.[\w-]+)*", kind, re.ASCII):
        raise _invalid(name, f"`kind` must be a plain name, such as {DEFAULT_AGENT}")
    by_program = canonical_agent(program_name(program))
    agent = kind or (by_program if by_program in known else canonical_agent(name))
    program = program or kind or name
    return ProfileSettings(name, agent, program, tuple(flags), env, store, directory, True)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _invalid(name: str, cause: str) -> ConfigInvalid:
    message = f"{toml_path()}, table [profiles.{name}]: {cause}."
    return ConfigInvalid(message, hint="See docs/desk.md.")
