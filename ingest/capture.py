"""A capture: survey the stores and, only if something changed, take the lock and archive it."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack
from zlib import crc32

import msgspec

from cly.ingest.agents.registry import reader_for
from cly.ingest.importing.original import import_original_once
from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.pipeline.report import CaptureSettings, Looked, Report, Request, last_problems
from cly.ingest.pipeline.survey import ChangedSource, Survey, source_key, stamp_suffix, survey
from cly.ingest.scan import UNKNOWN_DATA, Problem
from cly.store.caches.catalog import Catalog
from cly.store.caches.connection import writing
from cly.store.caches.derived import refresh_derived, stale_months
from cly.store.config.settings import read_table
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.known_clones import known_clones
from cly.store.system.progress import Progress, no_progress
from cly.store.system.text import well_formed
from cly.store.system.times import epoch_seconds

__all__ = ["Report", "Request", "capture"]

_EVERYTHING = Request()


def capture(
    library: Library, request: Request = _EVERYTHING, progress: Progress = no_progress
) -> Report:
    """Archive what is new. What could not be read is in the report, and stops nothing else."""
    if read_table("capture", CaptureSettings).prose_only:
        request = msgspec.structs.replace(request, prose_only=True)
    exclusions = Exclusions.configured()
    rules = str(crc32(repr((request.prose_only, exclusions)).encode()))
    found = survey(library.catalog, request.agents, request.sources, rules)
    report = _start_report(found, request)
    # First, so that a source is only ever compared with what the same reader made of it.
    if not request.dry_run and _outdated(library.catalog, found):
        from cly.ingest.pipeline.rederiving import rederive

        with library.lock(request.wait):
            rederive(library, _outdated(library.catalog, found), report)
    listed = _listed(found, rules)
    unread = _unread(library.catalog, listed)
    changed = _wanted(unread.values(), request, exclusions)
    report.unchanged += sum(root.passed_over for root in found.roots) + len(listed) - len(unread)
    report.skipped += len(unread) - len(changed)
    with ExitStack() as stack:
        if changed:
            from cly.ingest.pipeline.archiving import archive

            if not request.dry_run:
                stack.enter_context(library.lock(request.wait))
            archive(library, request, changed, report, progress)
        if request.dry_run:
            return report
        if imported := import_original_once(library):
            report.imported = imported.imported
            report.warnings += [
                Problem("cly", p.file, p.error, p.line, p.code) for p in imported.problems
            ]
        _complete_projects(library, request, report)
        _settle(found, _unread(library.catalog, unread).values())
        _record(library, found, request, report)
    return report


def _start_report(found: Survey, request: Request) -> Report:
    scans = found.scans.values()
    return Report(
        dry_run=request.dry_run,
        problems=[problem for scan in scans for problem in scan.problems],
        warnings=[problem for scan in scans for problem in scan.unsupported],
        stores=[
            Looked(r.agent, r.path, r.exists, len(r.sources) + r.passed_over) for r in found.roots
        ],
    )


def _listed(found: Survey, rules: str) -> dict[bytes, ChangedSource]:
    """Return each source by the key of its cursor, since two stores may lead to one source."""
    listed = {}
    for root in found.roots:
        suffix = stamp_suffix(root.agent, rules) if root.sources else ""
        for source in root.sources:
            listed[source_key(root.agent, source)] = ChangedSource(
                root.agent, source, source.stamp + suffix
            )
    return listed


def _unread(catalog: Catalog, listed: dict[bytes, ChangedSource]) -> dict[bytes, ChangedSource]:
    known = catalog.cursors.stamps(list(listed))
    return {key: change for key, change in listed.items() if known.get(key) != change.stamp}


def _wanted(
    unread: Iterable[ChangedSource], request: Request, exclusions: Exclusions
) -> list[ChangedSource]:
    cutoff = epoch_seconds(request.since) if request.since else None
    return [
        change
        for change in unread
        if not (cutoff and change.source.modified < cutoff)
        and not exclusions.has_session(change.agent, change.source.session_id)
    ]


def _settle(found: Survey, unread: Collection[ChangedSource]) -> None:
    """Learn which folders of the stores the next capture may pass over."""
    for agent, scan in found.scans.items():
        if scan.unchanged:
            paths = [change.source.path for change in unread if change.agent == agent]
            scan.learned |= scan.unchanged.settled([*paths, *(p.path for p in scan.problems)])


def _outdated(catalog: Catalog, found: Survey) -> list[Entry]:
    agents = filter(catalog.has_read, {root.agent for root in found.roots})
    return [e for agent in agents for e in catalog.read_by_older(agent, reader_for(agent).version)]


def _complete_projects(library: Library, request: Request, report: Report) -> None:
    """Look again at the sessions without a project whenever this machine has met a new clone."""
    met = str(crc32(repr(known_clones()).encode()))
    if library.head() and library.catalog.note("clones") != met:
        from cly.ingest.pipeline.projects import complete_projects

        with library.lock(request.wait):
            commit = complete_projects(library, request.wait)
            library.catalog.set_note("clones", met)
        report.commits += [commit] if commit else []


def _record(library: Library, found: Survey, request: Request, report: Report) -> None:
    """Keep the problems and discoveries, and mend the derived files, if there is any need."""
    before = last_problems(library.catalog)
    is_whole = not request.sources and not request.since
    # Starting afresh also drops the errors of an agent that is now excluded.
    after = {} if is_whole and not request.agents else dict(before)
    for agent in found.scans:
        problems = [
            _storable(p) for p in report.problems if p.agent == agent and p.code != "no-sessions"
        ]
        if problems:
            after[agent] = problems
        elif is_whole:
            after.pop(agent, None)
    has_learned = any(scan.learned for scan in found.scans.values())
    is_stale = library.head() and stale_months(library.root, library.catalog)
    # What a survey finds, the next one finds again. A record is read only once.
    surveyed = {problem for scan in found.scans.values() for problem in scan.unsupported}
    unknown = [
        _storable(p) for p in report.warnings if p.code == UNKNOWN_DATA and p not in surveyed
    ]
    if after == before and not has_learned and not is_stale and not unknown:
        return
    with library.lock(request.wait):
        catalog = library.catalog
        with writing(catalog.connection):
            catalog.set_note("problems", msgspec.json.encode(after).decode())
            if unknown:
                from cly.ingest.pipeline.unknown_records import remember_warnings

                remember_warnings(catalog, unknown)
            for agent, scan in found.scans.items():
                catalog.cursors.save_discoveries(agent, scan.learned)
        refresh_derived(library.root, catalog, library.objects)


def _storable(problem: Problem) -> Problem:
    path, cause = well_formed(problem.path), well_formed(problem.cause)
    return msgspec.structs.replace(problem, path=path, cause=cause)
