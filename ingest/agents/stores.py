"""Where each agent's stores are: by default, in the config file, in profiles, or on --source."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import msgspec

from cly.ingest.agents.registry import agents, canonical_agent, reader_for
from cly.store.config.locations import config_path, home
from cly.store.config.settings import read_table
from cly.store.errors import ClyError, ConfigInvalid, UsageError


class _Profile(msgspec.Struct):
    """The part of a launcher profile that moves a store."""

    kind: str | None = None
    bin: str = ""
    store: str | None = None
    env: dict[str, str] = {}


def configured_stores(agent: str) -> list[Path]:
    """Every root of the agent, existing or not; one that several names lead to comes once."""
    reader = reader_for(agent)
    roots = [*reader.stores(os.environ), *_listed(agent)]
    for name, profile in read_table("profiles", dict[str, _Profile]).items():
        if _agent_of(name, profile) == agent:
            env = {key: _expand(value) for key, value in profile.env.items()}
            roots += [Path(_expand(profile.store))] if profile.store else []
            roots += reader.stores({**os.environ, **env})
    by_target: dict[str, Path] = {}
    for root in roots:
        by_target.setdefault(os.path.realpath(root), root.absolute())
    return list(by_target.values())


def stores_at(source: str, chosen: Sequence[str]) -> list[tuple[str, Path]]:
    """What `--source` names. Without `--agent`, the path has to tell whose store it is."""
    path = Path(os.path.abspath(os.path.expanduser(source)))
    if not os.path.lexists(path):
        hint = "Name an agent's store, a folder in it, or one transcript."
        raise ClyError(f"--source {path} does not exist.", hint=hint, code="source-not-found")
    found = [(agent, root) for agent in chosen or agents() for root in _as_usual(agent, path)]
    if len(chosen) == 1 and not found:
        return [(chosen[0], path)]
    if not found:
        hint = "Add one --agent, such as --agent claude."
        raise UsageError(f"cly cannot tell which agent wrote {path}.", hint=hint)
    return found


def _agent_of(name: str, profile: _Profile) -> str:
    """As the launcher decides it: by `kind`, else by the program, else by the profile's name."""
    if not profile.kind and profile.bin:
        program = canonical_agent(PureWindowsPath(profile.bin).stem)  # Takes either slash.
        if program in agents():
            return program
    return canonical_agent(profile.kind or name)


def _as_usual(agent: str, path: Path) -> Iterator[Path]:
    """`path` if it lies in a folder named like the agent's store; for a home, its store."""
    for default in reader_for(agent).stores({"HOME": home()}):
        if default.is_relative_to(home()):
            usual = default.relative_to(home())
            if f"/{usual.as_posix()}/" in f"{path.as_posix()}/":
                yield path
            elif os.path.exists(path / usual):
                yield path / usual


def listed_stores() -> dict[str, list[str]]:
    """The config file's [stores] table, as it is written."""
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
