"""Find the devices that cannot sync any more, because their cly is older than the library."""

import time
from collections.abc import Iterable
from contextlib import suppress

from cly.store.erasure.replaced import read_replaced
from cly.store.errors import LibraryDamaged
from cly.store.git.commits import read_commit
from cly.store.library import Library
from cly.store.sync.records import Head
from cly.store.sync.report import SyncReport
from cly.store.tree.manifest import format_of

_RETIRED_AFTER_SECONDS = 90 * 86400  # A head stays for ever, and the warning must not.


def warn_of_older_devices(library: Library, heads: Iterable[Head], report: SyncReport) -> None:
    """Name each of these devices whose last sync was in an older format than the library's."""
    ours = library.head()
    others = sorted((head.device, head.commit) for head in heads if head.commit != ours)
    if not (ours and others):
        return
    objects, replaced = library.objects, read_replaced(library)
    current = format_of(objects, library.tree(ours))
    for device, oid in others:
        with suppress(LibraryDamaged):  # It is not merged yet.
            commit = read_commit(objects, replaced.get(oid, oid))
            theirs = format_of(objects, commit.tree)
            if theirs < current and time.time() - commit.time < _RETIRED_AFTER_SECONDS:
                report.warn(
                    "device-outdated",
                    f"Device {device} last synced in library format {theirs}, and this library "
                    f"has format {current}. An older cly there can no longer sync.",
                    "Upgrade cly there and sync; nothing is lost meanwhile. "
                    "A machine's id is in the file `device` in its state folder.",
                )
