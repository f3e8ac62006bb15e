"""Looking at every store, without reading it, for the sources that changed."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from cly.ingest.agents.catalog import CATALOG, canonical_agent
from cly.ingest.agents.registry import agents, reader_for
from cly.ingest.agents.stores import configured_stores, stores_at
from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.pipeline.unchanged_folders import UnchangedFolders
from cly.ingest.pipeline.unknown_files import report_unknown_files
from cly.ingest.reader import Source
from cly.ingest.scan import Scan, cause_of
from cly.store.caches.catalog import Catalog
from cly.store.caches.cursors import cursor_key
from cly.store.errors import ClyError, UsageError
from cly.store.system.text import well_formed


class Root(Struct, frozen=True):
    """One store of one agent."""

    agent: str
    path: str
    exists: bool
    sources: list[Source]
    passed_over: int  # further sources, which are as they were when they were read


class ChangedSource(NamedTuple):
    agent: str
    source: Source
    stamp: str  # under which it will count as read


class Survey(Struct, frozen=True):
    roots: list[Root]
    scans: dict[str, Scan]  # by agent


def survey(
    catalog: Catalog, chosen: Sequence[str] = (), paths: Sequence[str] = (), rules: str = ""
) -> Survey:
    """Survey the stores of the `chosen` agents, by default all; or those at `paths`.

    With a capture's `rules`, sources that it has read may be counted and not listed.
    """
    chosen = list(dict.fromkeys(map(canonical_agent, chosen)))
    for agent in chosen:
        reader_for(agent)
    exclusions = Exclusions.configured()
    result = Survey([], {})
    if paths:
        stores = [store for path in paths for store in stores_at(path, chosen)]
    else:
        stores = [
            (each, root) for each in chosen or agents() for root in _roots(each, chosen, result)
        ]
    for agent, root in dict.fromkeys(stores):
        if not exclusions.has_agent(agent):
            scan = result.scans.setdefault(agent, Scan(agent, catalog.cursors))
            if rules and not paths and not scan.unchanged and os.path.lexists(root):
                suffix = stamp_suffix(agent, rules)
                scan.unchanged = UnchangedFolders(agent, catalog.cursors, suffix)
            result.roots.append(_discover(root, scan, is_whole=not paths))
    if paths and not any(root.sources for root in result.roots):
        _refuse_empty(result)
    return result


def source_key(agent: str, source: Source) -> bytes:
    return cursor_key(agent, source.session_id, source.path)


def stamp_suffix(agent: str, rules: str) -> str:
    """Return the text that follows a source's own stamp in its cursor."""
    return f"|{reader_for(agent).version}|{rules}"


def _roots(agent: str, chosen: Sequence[str], result: Survey) -> list[Path]:
    try:
        if agent not in CATALOG:
            reader_for(agent)
    except ClyError as error:
        result.scans[agent] = Scan(agent)
        result.scans[agent].fail(agent, cause_of(error), code=error.code)
        return []
    roots = configured_stores(agent)
    if chosen and not roots:
        hint = f"Add --source PATH, or list it as `{agent}` under [stores] in the config file."
        raise UsageError(f"{agent} has no usual place for its files.", hint=hint)
    return roots


def _discover(root: Path, scan: Scan, is_whole: bool) -> Root:
    exists, sources, before = os.path.lexists(root), [], scan.passed_over
    try:
        if exists:
            os.stat(root)  # A dangling link or a loop is an error, not an empty store.
            for source in reader_for(scan.agent).discover(root, scan):
                if source.session_id and source.session_id == well_formed(source.session_id):
                    sources.append(source)
                else:
                    scan.fail(source.path, "its session id is not valid text")
            if is_whole and (known := reader_for(scan.agent).known_files):
                report_unknown_files(scan, str(root), known, partial(_paths_of, sources))
    except Exception as error:  # One store's failure, whatever it is, must not stop the others.
        scan.fail(getattr(error, "filename", None) or root, cause_of(error))
    return Root(scan.agent, str(root), exists, sources, scan.passed_over - before)


def _paths_of(sources: list[Source]) -> set[str]:
    return {path for source in sources for path in (source.path, *source.related)}


def _refuse_empty(result: Survey) -> None:
    for root in result.roots:
        scan = result.scans[root.agent]
        if scan.unsupported:
            scan.problems += scan.unsupported
        elif not scan.problems:
            cause = f"holds no {root.agent} session; check --source and --agent"
            scan.fail(root.path, cause, code="no-sessions")
