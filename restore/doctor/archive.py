"""Check the library, and look for sessions that an agent will delete before they are in it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.pipeline.survey import source_key, survey
from cly.ingest.pipeline.unknown_records import remembered_warnings
from cly.ingest.reader import Source
from cly.restore.doctor.finding import Finding
from cly.restore.hooks.agent_settings import Retention, settings_of
from cly.restore.hooks.hook_files import HookFile, hook_files_in_use
from cly.restore.hooks.installation import read_settings
from cly.restore.hooks.jsonc import Malformed
from cly.restore.hooks.settings_text import setting
from cly.store.filters import Filter
from cly.store.library import Library

_NOTICE_DAYS = 7


def library() -> Iterator[Finding]:
    with Library.open() as archive:
        if not archive.head():
            return
        archive.read("cly.json")
        for entry in archive.sessions(limit=1):
            next(archive.messages(entry), None)
        total = archive.catalog.count(Filter())
        yield Finding("library", "ok", f"The library opens. Sessions in it: {total:,}.")


def stores() -> Iterator[Finding]:
    """Find what the agents' stores hold that no reader accounts for."""
    with Library.open() as archive:
        scans = survey(archive.catalog).scans
        unread = [problem for scan in scans.values() for problem in scan.unsupported]
        unread += [each for each in remembered_warnings(archive.catalog) if each.agent in scans]
    for problem in unread:
        fix = "Upgrade cly, and keep this file until cly reads it."
        yield Finding("stores", "warning", f"{problem}.", fix)
    if not unread:
        yield Finding("stores", "ok", "No agent's store holds data that cly does not know.")


def retention() -> Iterator[Finding]:
    exclusions = Exclusions.configured()
    with Library.open() as archive:
        for file in hook_files_in_use():
            if not (policy := _policy(file)) or exclusions.has_agent(file.agent):
                continue
            roots = survey(archive.catalog, [file.agent]).roots
            sources = [s for root in roots if root.path == file.store for s in root.sources]
            expiring = {source_key(file.agent, s): s for s in _expiring(sources, policy)}
            stamps = archive.catalog.cursors.stamps(list(expiring))
            doomed = [
                source
                for key, source in expiring.items()
                if not stamps.get(key, "").startswith(f"{source.stamp}|")
                and not exclusions.has_session(file.agent, source.session_id)
            ]
            yield _verdict(file, policy, len(doomed))


def _policy(file: HookFile) -> Retention | None:
    policy = settings_of(file.agent).retention
    with suppress(Malformed):
        return policy(partial(setting, read_settings(file.path) or b""))
    return policy(lambda *_: None)


def _expiring(sources: Sequence[Source], policy: Retention) -> Iterator[Source]:
    newest_first = sorted(sources, key=lambda source: source.modified, reverse=True)
    for rank, source in enumerate(newest_first, 1):
        days = (time.time() - source.modified) / 86400
        is_old = policy.days is not None and days > policy.days - _NOTICE_DAYS
        if is_old or (policy.most is not None and rank >= policy.most):
            yield source


def _verdict(file: HookFile, policy: Retention, doomed: int) -> Finding:
    if not doomed:
        message = f"Nothing unarchived in {file.store} is about to be deleted."
        return Finding("retention", "ok", message)
    sessions = "1 session that is" if doomed == 1 else f"{doomed:,} sessions that are"
    message = f"Within {_NOTICE_DAYS} days {file.agent} may delete {sessions} not archived."
    fix = f"Run `cly document` now. {policy.setting} in {file.path} sets how long they are kept."
    return Finding("retention", "warning", message, fix)
