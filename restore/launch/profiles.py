"""Profiles: an agent together with its executable, standing flags, environment and store."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from cly.restore.agents.client import Client
from cly.restore.agents.registry import AGENTS, client_for, program_name
from cly.store.config.file import read_config, toml_path
from cly.store.config.original_file import split_words
from cly.store.errors import ClyError, ConfigInvalid

_TEXT_KEYS = ("kind", "bin", "store", "dir")
_VARIABLE = r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})"


class Profile(NamedTuple):
    """As it is written: `$VARIABLE` and `~` are expanded when it is used."""

    name: str
    kind: str
    bin: str
    flags: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    store: str = ""
    dir: str = ""
    configured: bool = False  # False for a known agent that the file does not mention

    @property
    def client(self) -> Client:
        return client_for(self.kind)

    def environment(self, base: Mapping[str, str], store: str = "") -> dict[str, str]:
        """The agent's environment. `store` takes the place of the profile's own."""
        client, env = self.client, dict(base)
        for name, value in self.env.items():
            if not (store and name == client.store_variable):
                env[name] = self.expand(value, env)
        store = store or (self.store and os.path.abspath(self.expand(self.store, env)))
        if store and client.store(env) != store:
            # Naming the default is not the same as saying nothing: Claude Code moves other files.
            env.pop(client.store_variable, None)
            env |= client.store_environment(store) if client.store(env) != store else {}
        return env

    def store_path(self) -> str:
        """The store that the agent uses when this profile starts it from here."""
        return self.client.store(self.environment(os.environ))

    def expand(self, text: str, env: Mapping[str, str]) -> str:
        def value(found: re.Match[str]) -> str:
            name = found[2] or found[3]
            if name and name not in env:
                message = f"Profile {self.name} needs the variable {name}, which is not set."
                raise ConfigInvalid(message, hint="Set it, or write $$ for a plain dollar sign.")
            return env[name] if name else "$"

        text = os.path.expanduser(text)
        return re.sub(_VARIABLE, value, text, flags=re.ASCII) if "$" in text else text


def find_profile(name: str) -> Profile | None:
    """The configured profile of this name, or else the known agent."""
    tables = _tables()
    if name in tables:
        return parse_profile(name, tables[name])
    return _built_in(_kind(name)) if _kind(name) in AGENTS else None


def require_profile(name: str) -> Profile:
    profile = find_profile(name)
    if not profile:
        hint = "See `cly profile list`, or add it with `cly profile set`."
        raise ClyError(f"There is no profile {name!r}.", hint=hint, code="profile-not-found")
    return profile


def all_profiles() -> list[Profile]:
    """The configured ones first."""
    tables = _tables()
    configured = [parse_profile(name, table) for name, table in tables.items()]
    return configured + [_built_in(agent) for agent in AGENTS if agent not in tables]


def profile_for(agent: str, store: str) -> Profile:
    """The profile that suits a run which cly did not launch: one on the same store, if any."""
    alike = [profile for profile in all_profiles() if profile.kind == agent]
    alike.sort(key=lambda profile: profile.name != agent)
    on_store = (p for p in alike if usable_store(p) == os.path.realpath(store))
    return next(on_store, _built_in(agent))


def usable_store(profile: Profile) -> str:
    """The real path of the profile's store; empty where it has none, or lacks a variable."""
    try:
        return profile.store_path() and os.path.realpath(profile.store_path())
    except ConfigInvalid:
        return ""


def parse_profile(name: str, table: object) -> Profile:
    if not isinstance(table, dict):
        raise _invalid(name, "expected a table")
    for key in table.keys() - {*_TEXT_KEYS, "flags", "env"}:
        raise _invalid(name, f"unknown key `{key}`")
    texts = {key: table.get(key, "") for key in _TEXT_KEYS}
    flags, env = table.get("flags", []), table.get("env", {})
    flags = split_words(flags) if isinstance(flags, str) else flags
    for key, text in texts.items():
        if not _is_text(text):
            raise _invalid(name, f"`{key}` must be a string")
    if not isinstance(flags, list) or not all(map(_is_text, flags)):
        raise _invalid(name, "`flags` must be a list of strings")
    if not isinstance(env, dict) or not all(map(_is_text, [*env, *env.values()])):
        raise _invalid(name, "`env` must be a table of strings")
    if not all(variable and "=" not in variable for variable in env):
        raise _invalid(name, "`env` has a name that no variable can have")
    if not re.fullmatch(r"[\w-]*(\.[\w-]+)*", _kind(texts["kind"]), re.ASCII):
        raise _invalid(name, f"`kind` must be a plain name, such as {AGENTS[0]}")
    guesses = (_kind(program_name(texts["bin"])), _kind(name))
    kind = _kind(texts["kind"]) or next((guess for guess in guesses if guess in AGENTS), guesses[1])
    program = texts["bin"] or (client_for(kind).programs[0] if texts["kind"] else name)
    return Profile(name, kind, program, tuple(flags), env, texts["store"], texts["dir"], True)


def _built_in(agent: str) -> Profile:
    return Profile(agent, agent, agent)


def _kind(name: str) -> str:
    """Not `canonical_agent`, whose module the launcher has no time to import."""
    name = name.strip().lower()
    return name.removesuffix("-code") if name.removesuffix("-code") in AGENTS else name


def _tables() -> dict[str, object]:
    tables = read_config().get("profiles", {})
    if not isinstance(tables, dict):
        raise ConfigInvalid(f"{toml_path()}: `profiles` must be a table.", hint="See docs/desk.md.")
    return tables


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _invalid(name: str, cause: str) -> ConfigInvalid:
    message = f"{toml_path()}, table [profiles.{name}]: {cause}."
    return ConfigInvalid(message, hint="See docs/desk.md.")
