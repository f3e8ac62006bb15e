"""Sync with a plain git remote, whose branch `main` is the library's own history.

The branch moves only by compare-and-swap, from a commit that the library has merged. So a device
that loses a race merges and tries again, and a rewritten history replaces nothing unseen.
"""

from collections.abc import Mapping
from contextlib import closing, suppress
from functools import partial

from cly.store.erasure.purge import INCOMING, purge_if_owed
from cly.store.errors import ClyError, LibraryDamaged
from cly.store.git.commits import read_commit
from cly.store.git.objects import EMPTY_TREE, read_tree
from cly.store.git.reach import commits_since, history, is_ancestor
from cly.store.library import Library
from cly.store.remotes.address import Address
from cly.store.remotes.git import host as hosts
from cly.store.remotes.git.host import FILES, MAIN, Host, branches_in
from cly.store.remotes.git.program import Git
from cly.store.remotes.retries import Retries
from cly.store.remotes.settings import Remote
from cly.store.remotes.storage import Storage
from cly.store.sync.admission import admit
from cly.store.sync.exchange import Options
from cly.store.sync.git_pool import GitPool
from cly.store.sync.git_steps import early_steps, push_size
from cly.store.sync.memory import recall, remember
from cly.store.sync.merged_heads import MergedHeads
from cly.store.sync.plan import Tidying
from cly.store.sync.pool import Pool
from cly.store.sync.records import RemoteDamaged
from cly.store.sync.remote_files import RemoteFiles
from cly.store.sync.report import SyncReport
from cly.store.system.times import now
from cly.store.tree.differences import changed_folders
from cly.store.tree.folders import key_of
from cly.store.tree.layout import MANIFEST
from cly.store.tree.markers import epoch_of

_UPLOADS = "refs/cly/uploads/"  # holds the early steps of a long push
_LARGE_BYTES = 4 * 10**9  # GitHub asks for less than 5 GB, and GitLab stops at 10 GB.


def is_plain_git(remote: Remote) -> bool:
    return Address(remote.url).is_git and not remote.is_encrypted


class GitExchange:
    """This is one sync with a git remote. The caller holds the sync lock."""

    def __init__(
        self, library: Library, remote: Remote, options: Options, report: SyncReport
    ) -> None:
        self._library, self._remote = library, remote
        self._options, self._report = options, report
        self._host, self._memory, self._call = Host(remote), recall(remote), Retries().call
        self.offered = ""  # the library's commit at the last push; a capture may have followed

    def run(self) -> None:
        for _ in self._host.races():
            refs = self._call(self._host.refs)
            refuse_if_not_ours(self._remote, self._host, refs)
            if self._options.dry_run:
                self._foresee(refs)
                return
            tip = refs.get(MAIN)
            if tip and not MergedHeads(self._library).has(tip):
                tip = self._pull(tip)
            self._notice(tip)
            if self._options.only == "pull" or self._push(tip, refs):
                break
        self._memory.synced = now()
        remember(self._remote, self._memory)

    def _pull(self, tip: str) -> str:
        """Merge the host's branch, and return the commit at which it was fetched."""
        self._refuse_if_only_pushing()
        library, host = self._library, self._host
        with closing(GitPool(library.objects, library.git_folder / INCOMING)) as pool:
            try:
                if host.folder and not library.head():
                    pool.read_in_place(host.folder)
                else:
                    tip = self._call(partial(pool.fetch, host))
                refuse_unless_library(host, pool, tip)
                admit(library, pool, tip, self._options.scrubber, self._report)
            except LibraryDamaged as error:
                if pool.local_damage or MergedHeads(library).has(tip):  # It is not the host's.
                    raise
                cause = error.message.replace(" from the library", "")
                raise RemoteDamaged(f"The history in {host.url} was refused. {cause}") from None
            finally:
                pool.clear()
        self._report.merged_devices = ["main"]
        self._report.received_bytes += pool.received_bytes
        purge_if_owed(library)
        return tip

    def _push(self, tip: str | None, refs: Mapping[str, str]) -> bool:
        """Move the host's branch from `tip` to our commit. Tell whether it was still there."""
        merged, host = MergedHeads(self._library), self._host
        uploads = {ref: oid for ref, oid in refs.items() if ref.startswith(_UPLOADS)}
        if merged.commit and merged.commit != tip:
            self._call(host.refuse_if_public)
            known = {oid for oid in [tip, *uploads.values()] if oid and merged.reaches(oid)}
            is_rewrite = bool(tip) and tip not in known
            git = self._git(is_first=not tip, is_rewrite=is_rewrite)
            if is_rewrite:  # Any step that is not of the new history may hold erased text.
                self._delete([ref for ref, oid in uploads.items() if oid not in known])
                uploads = {ref: oid for ref, oid in uploads.items() if oid in known}
            size = _stored_bytes(self._library)
            if size > hosts.STEP_BYTES:
                uploads |= self._send_ahead(git, merged.commit, known)
            if not self._call(partial(host.move, git, MAIN, tip, merged.commit)):
                return False
            self._memory.commit = merged.commit
            self._report.pushed = self._sessions_since(tip, merged.commit)
            self._report.sent_bytes += host.sent_bytes
            warn_if_large(size, self._report)
            if not tip:
                self._check_default_branch()
        self._drop_uploads(uploads, merged)
        self.offered = merged.commit or ""
        return True

    def _git(self, *, is_first: bool = False, is_rewrite: bool = False) -> Git:
        # A search for deltas through a whole library takes longer than sending it.
        settings = ["pack.window=0"] * (is_first or is_rewrite)
        # After a rewrite, only the host can tell which of the older commits it has.
        return Git(self._library.git_folder, *settings, *["push.negotiate=true"] * is_rewrite)

    def _send_ahead(self, git: Git, commit: str, known: set[str]) -> dict[str, str]:
        """Push the older commits in steps, under refs by which a cut push also goes on later."""
        new = commits_since(self._library.objects, commit, *known)
        sent: dict[str, str] = {}
        for tips in early_steps(git, new, known):
            step = {f"{_UPLOADS}{oid}": oid for oid in sorted(tips)}
            self._call(partial(self._host.set_refs, git, step))
            sent |= step
            self._options.progress(max(map(list(new).index, tips)), len(new))
        return sent

    def _drop_uploads(self, uploads: Mapping[str, str], merged: MergedHeads) -> None:
        """Delete the steps that are merged. An erasure deletes all, since any may hold its text."""
        is_erasure = self._options.tidying is Tidying.ERASURE
        self._delete([ref for ref, oid in uploads.items() if is_erasure or merged.has(oid)])

    def _delete(self, refs: list[str]) -> None:
        if refs:
            self._call(partial(self._host.set_refs, self._git(), dict.fromkeys(refs, "")))

    def _check_default_branch(self) -> None:
        if not self._host.folder and "HEAD" not in self._call(self._host.refs):
            self._report.warn(
                "default-branch",
                f"The default branch of {self._host.url} is not main, so a clone shows no files.",
                f"Clone with `-b main`, or run this there: git symbolic-ref HEAD {MAIN}",
            )

    def _notice(self, tip: str | None) -> None:
        if is_rolled_back(self._library, self._memory.commit, tip):
            self._report.rolled_back(is_error=bool(tip) and not self._options.tidying)
        else:
            self._memory.commit = tip or ""

    def _foresee(self, refs: Mapping[str, str]) -> None:
        merged, tip = MergedHeads(self._library), refs.get(MAIN)
        if tip and not merged.has(tip):
            self._refuse_if_only_pushing()
            self._report.merged_devices = ["main"]
            tip = self._memory.commit  # The newest commit that both sides are known to have.
        self._notice(tip)
        if self._options.only != "pull" and merged.commit and merged.commit != tip:
            self._call(self._host.refuse_if_public)
            known = [tip] if tip and merged.reaches(tip) else []
            self._report.sent_bytes = push_size(self._git(), [merged.commit], known)
            self._report.pushed = self._sessions_since(tip, merged.commit)

    def _refuse_if_only_pushing(self) -> None:
        if self._options.only == "push":
            message = f"{self._host.url} has commits that this library has not merged."
            raise ClyError(message, hint="Run `cly sync` without --push.", code="pull-needed")

    def _sessions_since(self, tip: str | None, commit: str) -> int:
        library = self._library
        base = tip and MergedHeads(library).in_history(tip)
        before = library.tree(base) if base else EMPTY_TREE
        return len(set(map(key_of, changed_folders(library.objects, before, library.tree(commit)))))


def refuse_if_not_ours(remote: Remote, host: Host, refs: Mapping[str, str]) -> None:
    """Refuse to begin a history beside anything but bundles, such as code or an encrypted one."""
    if MAIN in refs:
        return
    if others := branches_in(refs) - {FILES}:
        raise host.foreign(others)
    if FILES in refs:
        with Storage(remote) as storage:
            RemoteFiles(storage, None).survey()


def refuse_unless_library(host: Host, pool: Pool, tip: str) -> None:
    names = read_tree(pool, read_commit(pool, tip).tree)
    if MANIFEST not in names:
        raise host.foreign(names)


def is_rolled_back(library: Library, seen: str, tip: str | None) -> bool:
    """Tell whether a host at `tip` has lost the commit `seen`, other than by a rewrite."""
    if not seen or seen == tip:
        return False
    if not tip:
        return True
    merged, objects = MergedHeads(library), library.objects
    earlier, later = merged.in_history(seen), merged.in_history(tip)
    if not (earlier and later) or is_ancestor(objects, earlier, later):
        return False
    trees = {commit.tree for commit in history(objects, [earlier]).values()}
    return epoch_of(objects, library.tree(later)) in {epoch_of(objects, tree) for tree in trees}


def _stored_bytes(library: Library) -> int:
    total = 0
    for pack in library.objects.packs():
        with suppress(FileNotFoundError):  # Upkeep has just merged it into another.
            total += pack.stat().st_size
    return total


def warn_if_large(size: int, report: SyncReport) -> None:
    if size > _LARGE_BYTES:
        report.warn(
            "remote-large",
            f"{report.url} holds about {size / 10**9:.1f} GB. "
            "GitHub asks for less than 5 GB, and GitLab stops at 10 GB.",
            "`cly gc` may shrink it. A bucket or a folder has no such limit.",
        )
