"""Where each agent's stores are: by default, in the config file, in profiles, or on --source."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cly.ingest.agents.catalog import CATALOG, DEFAULT_AGENT, canonical_agent
from cly.ingest.agents.places import declared_stores
from cly.ingest.agents.profiles import ProfileSettings, parse_profile, profile_tables
from cly.ingest.agents.registry import agents, reader_for
from cly.store.config.locations import config_path, home
from cly.store.config.settings import read_table
from cly.store.errors import ClyError, ConfigInvalid, UsageError


def configured_stores(agent: str) -> list[Path]:
    """Return every root of the agent, existing or not.

    One that several names lead to comes once.
    """
    roots = [*_usual_stores(agent, os.environ), *_listed(agent)]
    for profile in _profiles():
        roots += _stores_of(profile, os.environ) if profile.kind == agent else []
    by_target: dict[str, Path] = {}
    for root in roots:
        by_target.setdefault(os.path.realpath(root), root.absolute())
    return list(by_target.values())


def stores_at(source: str, chosen: Sequence[str]) -> list[tuple[str, Path]]:
    """Return the agents and stores that `--source` names.

    Without `--agent`, the path has to tell whose store it is.
    """
    path = Path(os.path.abspath(os.path.expanduser(source)))
    if not os.path.lexists(path):
        hint = "Name an agent's store, a folder in it, or one transcript."
        raise ClyError(f"--source {path} does not exist.", hint=hint, code="source-not-found")
    found = [(agent, root) for agent in chosen or agents() for root in _as_usual(agent, path)]
    if len(chosen) == 1 and not found:
        return [(chosen[0], path)]
    if not found:
        hint = f"Add one --agent, such as --agent {DEFAULT_AGENT}."
        raise UsageError(f"cly cannot tell which agent wrote {path}.", hint=hint)
    return found


def profile_variables() -> list[str]:
    """Return the variables of this environment that some profile's stores depend on."""
    return [
        name
        for profile in _profiles()
        for name in re.findall(r"\$\{?(\w+)", " ".join([profile.store, *profile.env.values()]))
        if name in os.environ
        if _stores_of(profile, os.environ) != _stores_of(profile, {**os.environ, name: "?"})
    ]


def _usual_stores(agent: str, env: Mapping[str, str]) -> Sequence[Path]:
    """Return the reader's stores. An agent that is not on this machine costs no import."""
    declared = declared_stores(agent, env)
    is_absent = agent in CATALOG and not any(map(os.path.lexists, declared))
    return declared if is_absent else reader_for(agent).stores(env)


def _profiles() -> list[ProfileSettings]:
    """Return the configured profiles of the agents that have a reader."""
    known = agents()
    profiles = (parse_profile(name, table, known) for name, table in profile_tables().items())
    return [profile for profile in profiles if profile.kind in known]


def _stores_of(profile: ProfileSettings, base: Mapping[str, str]) -> list[Path]:
    # A variable that only the agent needs, such as its key, may be unset during a capture.
    env = profile.with_variables(base, strict=False)
    own = [Path(profile.expand(profile.store, env, strict=False))] if profile.store else []
    return [*own, *_usual_stores(profile.kind, env)]


def _as_usual(agent: str, path: Path) -> Iterator[Path]:
    """Yield `path` if it lies in a folder named like the agent's store; for a home, its store."""
    for default in _usual_stores(agent, {"HOME": home()}):
        if default.is_relative_to(home()):
            usual = default.relative_to(home())
            if f"/{usual.as_posix()}/" in f"{path.as_posix()}/":
                yield path
            elif os.path.exists(path / usual):
                yield path / usual


def listed_stores() -> dict[str, list[str]]:
    """Return the config file's [stores] table, as it is written."""
    table = read_table("stores", dict[str, list[str] | str])
    return {name: [roots] if isinstance(roots, str) else roots for name, roots in table.items()}


def _listed(agent: str) -> Iterator[Path]:
    for name, roots in listed_stores().items():
        if canonical_agent(name) not in agents():
            raise ConfigInvalid(
                f"{config_path()}, table [stores]: cly has no reader for {name!r}.",
                hint=f"It reads: {', '.join(agents())}.",
            )
        if canonical_agent(name) == agent:
            yield from (Path(_expand(root)) for root in roots)


def _expand(text: str) -> str:
    return os.path.expanduser(os.path.expandvars(text))
