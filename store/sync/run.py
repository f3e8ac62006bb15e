"""Sync with the configured remotes, one after another, as the only sync of this library."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext

from msgspec.structs import replace

from cly.store.caches.last_written import has_fallen_off, note_written
from cly.store.config.locations import config_path
from cly.store.erasure.held import release_expired
from cly.store.erasure.purge import INCOMING, purge_if_owed
from cly.store.erasure.strays import merge_strays
from cly.store.errors import ClyError, ConfigInvalid, LibraryBusy, LibraryDamaged
from cly.store.git.repository import made_by_cly
from cly.store.library import Library
from cly.store.outcomes import record_outcome
from cly.store.remotes.address import Address
from cly.store.remotes.encryption import Keys
from cly.store.remotes.git.host import MAIN, Host
from cly.store.remotes.settings import Remote
from cly.store.remotes.storage import Storage
from cly.store.sync.exchange import Exchange, Options
from cly.store.sync.git_exchange import GitExchange, is_plain_git, warn_if_large
from cly.store.sync.git_pool import GitPool
from cly.store.sync.plan import Tidying
from cly.store.sync.pool import PackPool, Pool
from cly.store.sync.remote_files import RemoteFiles
from cly.store.sync.report import Problem, SyncReport
from cly.store.system.locks import locked
from cly.store.tree.layout import MANIFEST
from cly.store.tree.manifest import NotALibrary
from cly.store.tree.reviews import refresh_copies

_WAIT_SECONDS = 600


@contextmanager
def sync_lock(library: Library) -> Iterator[None]:
    """Hold the lock that sync, gc, erase and repair share.

    It is always taken before the library's lock. Captures go on meanwhile.
    """
    busy = LibraryBusy("Another cly command is syncing.", hint="Try again when it has ended.")
    if not library.git_folder.exists():
        with library.lock():
            pass
    try:
        library.read(MANIFEST)  # Refuses another program's repository, and a newer format.
    except (LibraryDamaged, NotALibrary) as error:
        if isinstance(error, NotALibrary) and not made_by_cly(library.git_folder):
            raise
    with locked(library.git_folder / "cly-sync.lock", wait=_WAIT_SECONDS, busy=busy):
        yield


@contextmanager
def open_remote(library: Library, remote: Remote, *, cached: bool = True) -> Iterator[RemoteFiles]:
    """Open a remote of files, which is every kind but a plain git remote."""
    _refuse_relative(remote)
    with Storage(remote) as storage:
        yield RemoteFiles(storage, Keys.of(remote), library.cache_folder if cached else None)


@contextmanager
def open_objects(library: Library, remote: Remote) -> Iterator[Pool]:
    """Yield every object that a remote of any kind holds, whether or not the library has it."""
    folder = library.git_folder / INCOMING
    with ExitStack() as stack:
        pool: Pool
        if is_plain_git(remote):
            pool, host = GitPool(None, folder), Host(remote)
            stack.callback(pool.clear)
            if MAIN in host.refs():
                pool.fetch(host)
        else:
            remote_files = stack.enter_context(open_remote(library, remote))
            pool = PackPool(remote_files, remote_files.survey(), None, folder)
            stack.callback(pool.clear)
        yield pool


def sync(library: Library, remotes: Mapping[str, Remote], options: Options) -> list[SyncReport]:
    with nullcontext() if options.dry_run else sync_lock(library):
        if not options.dry_run:
            _merge_what_fell_off(library, options)
            finish_earlier_work(library)
        return exchange_all(library, remotes, options)


def _merge_what_fell_off(library: Library, options: Options) -> None:
    if has_fallen_off(library.objects, library.head()):
        with library.lock():
            merge_strays(library, options.scrubber)
            note_written(library.objects, library.head() or "")


def finish_earlier_work(library: Library) -> None:
    """Finish what a crash cut short, and the erasures whose grace period is over."""
    purge_if_owed(library)
    library.mend_derived()
    refresh_copies(library)
    release_expired(library)


def exchange_all(
    library: Library, remotes: Mapping[str, Remote], options: Options
) -> list[SyncReport]:
    """Sync with each remote.

    One that fails stops no other. What a later remote gave is passed on to the earlier ones.
    """
    reports = [SyncReport(name, shown_url(remote)) for name, remote in remotes.items()]
    for report in reports:
        _exchange(library, remotes[report.remote], options, report)
        if options.tidying is Tidying.ERASURE and Address(remotes[report.remote].url).is_git:
            report.warn(
                "host-keeps-objects",
                f"{report.url} may keep the old text as unreachable objects, as may its clones.",
                "On your own server, run `git gc --prune=now`. Elsewhere, ask the host to do that, "
                "or delete the repository, create it anew and sync.",
            )
    if not (options.only or options.dry_run):
        last = max((n for n, report in enumerate(reports) if report.merged_devices), default=0)
        again = replace(options, tidying=min(options.tidying, Tidying.ERASURE))
        for report in reports[:last]:
            if not report.problems:
                _exchange(library, remotes[report.remote], again, report)
    return reports


def shown_url(remote: Remote) -> str:
    return str(Address(remote.url))


def _refuse_relative(remote: Remote) -> None:
    if Address(remote.url).is_relative:
        message = f"The remote's url {remote.url!r} would be another folder in each directory."
        raise ConfigInvalid(message, hint=f"In {config_path()}, begin it with / or ~/.")


def _exchange(library: Library, remote: Remote, options: Options, report: SyncReport) -> None:
    """Exchange history with one remote, and note for `cly status` how that ended."""
    sent = _try_exchange(library, remote, options, report)
    if options.dry_run:
        return
    if report.problems:
        record_outcome(remote.outcome_name, report.problems[0].error, report.problems[0].hint)
    elif options.only != "pull":
        record_outcome(remote.outcome_name, None, commit=sent)


def _try_exchange(library: Library, remote: Remote, options: Options, report: SyncReport) -> str:
    """Return the commit that the remote was given, if any. A failure goes into the report."""
    try:
        if is_plain_git(remote):
            _refuse_relative(remote)
            git_exchange = GitExchange(library, remote, options, report)
            git_exchange.run()
            return git_exchange.offered
        with open_remote(library, remote, cached=library.git_folder.exists()) as remote_files:
            exchange = Exchange(library, remote_files, options, report)
            exchange.run()
            if remote_files.storage.is_git and report.sent_bytes:
                warn_if_large(sum(each.size for each in remote_files.storage.list()), report)
            return exchange.offered
    except LibraryDamaged:
        raise
    except ClyError as error:
        report.problems.append(Problem.of(error))
        return ""
