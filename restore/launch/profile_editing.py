"""Show profiles, and change them in the config file."""

import os
import re
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec

from cly.ingest.agents.profiles import parse_profile
from cly.restore.agents.profiles import Profile
from cly.restore.agents.registry import AGENTS
from cly.restore.launch.launcher import find_executable
from cly.store.config.file import editing_config, read_config, toml_path
from cly.store.config.original_file import split_words
from cly.store.errors import ClyError, ConfigInvalid, UsageError

_SECRET_NAME = r"(?i)key|token|secret|passw|credential"
_SECRET_FLAG = r"(?i)(?:--config=)?[\w.-]*(?:key|token|secret|password)"


class ProfileView(msgspec.Struct, frozen=True):
    """This shows a profile on the screen, with its secrets masked."""

    name: str
    kind: str
    bin: str
    executable: str | None
    flags: list[str]
    env: dict[str, str]
    store: str | None
    dir: str | None
    configured: bool


class ProfileEdit(NamedTuple):
    """This changes a profile. None leaves a part as it is, and an empty text clears it."""

    bin: str | None
    kind: str | None
    flags: str | None
    flag_words: Sequence[str]
    env: Sequence[str]
    unset_env: Sequence[str]
    store: str | None
    dir: str | None


def view(profile: Profile) -> ProfileView:
    from cly.ingest.redaction import Redactor

    redact = Redactor.configured().text
    store = executable = None
    try:
        store = profile.store_path() or None
        env = profile.environment(os.environ)
        executable = find_executable(profile.expand(profile.bin, env), env)
    except ClyError:
        pass
    shown = {
        name: "[REDACTED]" if re.search(_SECRET_NAME, name) and value[:1] != "$" else redact(value)
        for name, value in profile.env.items()
    }
    flags, directory = list(map(redact, _masked(profile.flags))), profile.dir or None
    head = (profile.name, profile.kind, profile.bin, executable)
    return ProfileView(*head, flags, shown, store, directory, profile.configured)


def _masked(flags: Sequence[str]) -> Iterator[str]:
    """Yield the flags with the values of secret ones masked.

    A value such as that of `--api-key` or of `-c api_key=` need not have a secret's shape.
    """
    for before, word in zip(["", *flags], flags, strict=False):
        if named := re.match(rf"{_SECRET_FLAG}=", word):
            yield f"{named[0]}[REDACTED]"
        else:
            is_value = before.startswith("--") and not word.startswith("-")
            yield "[REDACTED]" if is_value and re.fullmatch(_SECRET_FLAG, before) else word


def set_profile(name: str, change: ProfileEdit) -> Profile:
    if not re.fullmatch(r"[^\W_][\w.-]{0,63}", name):
        hint = (
            "Use letters, digits, dots, dashes and underscores, and start with a letter or digit."
        )
        raise UsageError(f"{name!r} cannot be a profile's name.", hint=hint)
    if any("=" not in pair[1:] for pair in change.env):
        raise UsageError("--env takes NAME=VALUE.")
    with _profiles() as profiles:
        is_new = name not in profiles
        table = {} if is_new else profiles[name]
        if hasattr(table, "keys"):  # Anything else is refused below, with its place.
            _apply(change, table)
        plain = table.unwrap() if hasattr(table, "unwrap") else table
        profile = Profile(*parse_profile(name, plain))
        if is_new:
            known = (
                {"kind": profile.kind, "bin": profile.bin}
                if profile.kind in AGENTS
                else {"bin": profile.bin}
            )
            profiles[name] = known | table
    return profile


def remove_profile(name: str) -> None:
    with _profiles() as profiles:
        if name not in profiles:
            message = f"The config file has no profile {name!r}."
            raise ClyError(message, hint="See `cly profile list`.", code="profile-not-found")
        del profiles[name]


@contextmanager
def _profiles() -> Iterator[MutableMapping[str, Any]]:
    """Yield the table. The original cly's profiles move into it, and their file stays as it is."""
    import tomlkit

    with editing_config() as document:
        if "profiles" not in document:
            document["profiles"] = read_config().get("profiles") or tomlkit.table(True)
        profiles = document["profiles"]
        if not isinstance(profiles, dict):
            raise ConfigInvalid(f"{toml_path()}: `profiles` must be a table.")
        yield profiles
        if not profiles:  # Without the empty table, the original file would count again.
            del document["profiles"]
            document["profiles"] = tomlkit.table(False)


def _apply(change: ProfileEdit, table: MutableMapping[str, Any]) -> None:
    has_flags = change.flags is not None or change.flag_words
    env = dict(table["env"]) if isinstance(table.get("env"), dict) else {}
    env |= {name: value for name, _, value in (pair.partition("=") for pair in change.env)}
    env = {name: value for name, value in env.items() if name not in change.unset_env}
    parts = {
        "kind": change.kind,
        "bin": _anchored(change.bin) if os.sep in (change.bin or "") else change.bin,
        "flags": [*split_words(change.flags or ""), *change.flag_words] if has_flags else None,
        "store": _anchored(change.store),
        "dir": _anchored(change.dir),
        "env": env if change.env or change.unset_env else None,
    }
    for key, value in parts.items():
        if value:
            table[key] = value
        elif value is not None and key in table:
            del table[key]


def _anchored(path: str | None) -> str | None:
    """Make a path absolute, since a relative one would mean something else in each directory."""
    if not path or path[0] in "~$":
        return path
    here = "" if os.path.isabs(path) else os.getcwd().replace("$", "$$")
    return os.path.abspath(os.path.join(here, path))
