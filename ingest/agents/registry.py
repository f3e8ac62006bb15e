"""Tell which readers exist: the built-in ones, and those that other packages add."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module

from cly.ingest.agents.catalog import CATALOG
from cly.ingest.reader import Reader
from cly.store.errors import ClyError, UsageError

ENTRY_POINT_GROUP = "cly.readers"


def agents() -> list[str]:
    return list(dict.fromkeys([*CATALOG, *_plug_ins()]))


@cache
def reader_for(agent: str) -> Reader:
    if agent in CATALOG:
        built_in: Reader = import_module(f"cly.ingest.agents.{CATALOG[agent].folder}.reader").READER
        return built_in
    target = _plug_ins().get(agent)
    if not target:
        known = ", ".join(agents())
        raise UsageError(f"cly has no reader for {agent!r}.", hint=f"It reads: {known}.")
    module, _, name = target.partition(":")
    try:
        reader: Reader = getattr(import_module(module), name)()
    except Exception as error:
        raise ClyError(
            f"The reader {target} cannot be loaded: {error}.",
            hint="Upgrade or remove the package that adds it.",
            code="reader-broken",
        ) from error
    return reader


def store_variables() -> set[str]:
    """Return the variables that move any agent's store, a plug-in's too."""
    names = {name for agent in CATALOG.values() for name in agent.variables}
    for agent in _plug_ins():
        with suppress(ClyError):  # A capture reports a broken reader.
            names.add(reader_for(agent).variable)
    return set(filter(None, names))


@cache
def _plug_ins() -> dict[str, str]:
    # Importing importlib.metadata takes longer than a capture with nothing new.
    if not any(f"[{ENTRY_POINT_GROUP}]" in text for text in _entry_point_files()):
        return {}
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


def _entry_point_files() -> Iterator[str]:
    for folder in filter(os.path.isdir, sys.path):
        try:
            names = os.listdir(folder)
        except OSError:
            continue
        for name in names:
            path = os.path.join(folder, name, "entry_points.txt")
            if name.endswith((".dist-info", ".egg-info")) and os.path.isfile(path):
                with open(path, encoding="utf-8", errors="replace") as file:
                    yield file.read()
