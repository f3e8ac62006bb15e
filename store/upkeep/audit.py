"""Check a remote by reading all of it, and mend it from this library."""

from contextlib import suppress

from cly.store.config.device import device_id
from cly.store.erasure.purge import INCOMING
from cly.store.errors import LibraryDamaged
from cly.store.git.commits import read_commit
from cly.store.git.objects import BLOB, COMMIT, EMPTY_TREE
from cly.store.git.reach import reachable
from cly.store.library import Library
from cly.store.remotes.git.failures import HostDamaged
from cly.store.remotes.git.host import MAIN, Host
from cly.store.remotes.settings import Remote
from cly.store.sync.configure import choose_remotes
from cly.store.sync.exchange import Exchange, Options
from cly.store.sync.git_exchange import (
    GitExchange,
    is_plain_git,
    is_rolled_back,
    refuse_if_not_ours,
    refuse_unless_library,
)
from cly.store.sync.git_pool import GitPool
from cly.store.sync.memory import judge, recall
from cly.store.sync.merged_heads import MergedHeads
from cly.store.sync.pool import PackPool, Pool, Unavailable
from cly.store.sync.records import RemoteDamaged, leading
from cly.store.sync.remote_files import RemoteFiles, Survey
from cly.store.sync.report import SyncReport
from cly.store.sync.run import open_remote, sync_lock
from cly.store.system.progress import Progress
from cly.store.tree.invariants import (
    check_breadth,
    check_commit,
    check_markers,
    check_reviews,
    check_tree,
)
from cly.store.upkeep.findings import Finding, Repaired, Verdict
from cly.store.upkeep.salvage import salvage
from cly.store.upkeep.walk import Walk


def check_remote(library: Library, name: str, options: Options, *, repair: bool) -> Repaired:
    remote = choose_remotes(name)[name]
    with sync_lock(library):
        if is_plain_git(remote):
            return _check_git(library, name, remote, options, repair=repair)
        with open_remote(library, remote, cached=False) as remote_files:
            before = _audit(library, remote_files, options.progress)
            if not (repair and before.problems):
                return Repaired(before, before)
            actions = _mend(library, remote_files, options, name)
        with open_remote(library, remote, cached=False) as remote_files:
            return Repaired(before, _audit(library, remote_files, options.progress), actions)


def _audit(library: Library, remote_files: RemoteFiles, progress: Progress) -> Verdict:
    """Judge whether an empty machine could recover from a remote."""
    survey, verdict = remote_files.survey(), Verdict()
    pool = PackPool(remote_files, survey, None, library.git_folder / INCOMING, strict=True)
    pool.clear()
    try:
        pool.fetch(survey.packs, progress)
        errors = [*survey.unreadable.values(), *remote_files.damage.values()]
        verdict.problems += [Finding("remote", error.message) for error in errors]
        for tip in sorted({head.commit for head in leading(survey.heads.values())}):
            found = _judge_history(pool, tip)
            verdict.commits = max(verdict.commits, found.commits)
            verdict.sessions = max(verdict.sessions, found.sessions)
            verdict.problems += [each for each in found.problems if each not in verdict.problems]
        verdict.objects = len(pool)
    finally:
        pool.clear()
    if survey.packs and not survey.heads:
        verdict.problems.append(Finding("remote", f"{remote_files.url} has packs, and no head."))
    device = device_id()
    if (
        judge(
            recall(remote_files.storage.remote),
            device,
            survey.heads.get(remote_files.head_key(device)),
        )
        == "older"
    ):
        detail = f"{remote_files.url} no longer has what this device last sent."
        verdict.problems.append(Finding("remote", detail))
    return verdict


def _check_git(
    library: Library, name: str, remote: Remote, options: Options, *, repair: bool
) -> Repaired:
    host = Host(remote)
    before = _audit_git(library, remote, host)
    if not (repair and before.problems):
        return Repaired(before, before)
    report, actions = SyncReport(name, host.url), []
    try:
        GitExchange(library, remote, options, report).run()
    except RemoteDamaged:
        pool = GitPool(library.objects, library.git_folder / INCOMING)
        actions = salvage(library, pool, host.url, pool.fetch(host), options.scrubber)
        GitExchange(library, remote, options, report).run()
    actions.insert(0, f"Bytes sent again: {report.sent_bytes:,}.")
    return Repaired(before, _audit_git(library, remote, host), actions)


def _audit_git(library: Library, remote: Remote, host: Host) -> Verdict:
    """Judge a plain git remote by a fetch of its whole history."""
    verdict, refs = Verdict(), host.refs()
    refuse_if_not_ours(remote, host, refs)
    pool = GitPool(None, library.git_folder / INCOMING)
    try:
        if MAIN in refs:
            tip = pool.fetch(host)
            refuse_unless_library(host, pool, tip)
            verdict = _judge_history(pool, tip)
            verdict.objects = len(pool)
    except HostDamaged as error:
        verdict.problems.append(Finding("remote", f"{error.message} {error.hint}"))
    finally:
        pool.clear()
    if is_rolled_back(library, recall(remote).commit, refs.get(MAIN)):
        detail = f"{host.url} no longer has what this device last saw there."
        verdict.problems.append(Finding("remote", detail))
    return verdict


def _judge_history(pool: Pool, tip: str) -> Verdict:
    """Judge a history as a library is judged.

    The further rules by which a sync refuses a history apply too.
    """
    verdict = Verdict()
    try:
        with suppress(Unavailable):  # The walk says what is missing, and whose it is.
            check_breadth(pool, read_commit(pool, tip).tree)
        walk = Walk(pool, tip)
        walk.judge(verdict)
        if not verdict.problems:
            for oid, kind in reachable(pool, tip).items():
                if kind != BLOB:
                    (check_commit if kind == COMMIT else check_tree)(oid, pool.read(oid))
            check_markers(pool, EMPTY_TREE, read_commit(pool, tip).tree)
            check_reviews(pool, EMPTY_TREE, (commit.tree for commit in walk.commits.values()))
    except LibraryDamaged as error:
        verdict.problems.append(Finding("tree", error.message))
    return verdict


def _mend(library: Library, remote_files: RemoteFiles, options: Options, name: str) -> list[str]:
    """Send again what is damaged on a remote, and delete what is of no use.

    Call it after `_audit` on that remote.
    """
    report, actions = SyncReport(name, remote_files.url), []
    Exchange(library, remote_files, options, report).run()
    survey = remote_files.survey()
    stranded = MergedHeads(library).unmerged(survey.heads.values())
    for tip in [
        *(head.commit for head in stranded),
        *_headless_tips(library, remote_files, survey),
    ]:
        pool = PackPool(remote_files, survey, library.objects, library.git_folder / INCOMING)
        actions += salvage(library, pool, remote_files.url, tip, options.scrubber)
    Exchange(library, remote_files, options, report).run()
    survey = remote_files.survey()
    if not MergedHeads(library).unmerged(survey.heads.values()):
        named = {pack for head in survey.heads.values() for pack in head.packs}
        for key, error in survey.unreadable.items():
            if error.code != "wrong-key":
                remote_files.storage.delete(key)
                actions.append(f"Deleted {key}, which could not be read.")
        corrupt = [pack for pack, error in remote_files.damage.items() if error.code != "wrong-key"]
        for pack in [*corrupt, *(survey.halves - named)]:
            remote_files.delete_pack(pack)
            actions.append(f"Deleted the damaged pack {pack}.")
    return [f"Bytes sent again: {report.sent_bytes:,}.", *actions]


def _headless_tips(library: Library, remote_files: RemoteFiles, survey: Survey) -> list[str]:
    """Return the commits for which the packs of a lost head or an unfinished push were sent."""
    named = {pack for head in survey.heads.values() for pack in head.packs}
    commits = {i.facts.commit for i in remote_files.indexes(survey.packs.keys() - named).values()}
    return sorted(commit for commit in commits if not MergedHeads(library).has(commit))
