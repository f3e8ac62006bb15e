"""The config file's profiles, as both the launcher and a capture read them."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple

from cly.ingest.agents.catalog import CATALOG, DEFAULT_AGENT, canonical_agent
from cly.store.config.file import read_config, toml_path
from cly.store.config.original_file import split_words
from cly.store.errors import ConfigInvalid
from cly.store.system.processes import program_name

_VARIABLE = r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})"


class ProfileSettings(NamedTuple):
    """A profile as it is written. `$VARIABLE` and `~` are expanded when it is used."""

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
    """Check a table. Its agent is `kind`, or else a `known` program, or else its name."""
    import msgspec

    try:
        given = msgspec.convert(table, _table_type())
    except ValueError as error:
        raise _invalid(name, str(error)) from None
    kind, program = canonical_agent(given.kind), canonical_agent(program_name(given.bin))
    if not re.fullmatch(r"[\w-]*(\.[\w-]+)*", kind, re.ASCII):
        raise _invalid(name, f"`kind` must be a plain name, such as {DEFAULT_AGENT}")
    return ProfileSettings(
        name=name,
        kind=kind or (program if program in known else canonical_agent(name)),
        bin=given.bin or kind or name,
        flags=tuple(split_words(given.flags) if isinstance(given.flags, str) else given.flags),
        env=given.env,
        store=given.store,
        dir=given.dir,
        configured=True,
    )


@cache
def _table_type() -> Any:
    """Build the table's struct on first use, so that `cly AGENT` need not import msgspec."""
    from msgspec import Meta, defstruct

    text: Any = Annotated[str, Meta(pattern=r"\A[^\0]*\Z")]
    variable: Any = Annotated[str, Meta(pattern=r"\A[^\0=]+\Z")]
    fields = [(key, text, "") for key in ("kind", "bin", "store", "dir")]
    others: Any = [("flags", list[text] | text, ""), ("env", dict[variable, text], {})]
    return defstruct("Profile", [*fields, *others], forbid_unknown_fields=True)


def _invalid(name: str, cause: str) -> ConfigInvalid:
    message = f"{toml_path()}, table [profiles.{name}]: {cause}."
    return ConfigInvalid(message, hint="See docs/desk.md.")
