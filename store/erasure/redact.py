"""Apply today's redaction rules to all history."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from cly.store.erasure.erase import publish_rewrite
from cly.store.erasure.held import list_held
from cly.store.erasure.purge import purge_if_owed
from cly.store.erasure.rewrite import Rewrite
from cly.store.erasure.states import Scrubber
from cly.store.erasure.strays import merge_strays
from cly.store.erasure.swaps import ByRules
from cly.store.erasure.traces import Trace, traces_of
from cly.store.git.batch import Batch
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.markers import redaction_file


class Redacted(msgspec.Struct, frozen=True):
    agent: str
    session_id: str
    title: str  # after redaction


class RedactPlan(msgspec.Struct, frozen=True):
    sessions: list[Redacted] = []
    reviews: int = 0
    unreachable: list[Trace] = []


def plan_redaction(library: Library, scrubber: Scrubber) -> RedactPlan:
    head = library.catalog.note("head")
    if not head:
        return RedactPlan()
    with (
        TemporaryDirectory(prefix="trial-", dir=library.cache_folder) as scratch,
        closing(Batch(Path(scratch), library.objects)) as objects,
    ):
        rules = ByRules(objects, scrubber, library.tree(head))
        Rewrite(objects, (), rules).history(head)
    changed = sorted(rules.changed.items())
    held = [Trace("held", each.name, "`cly erase --held` drops it") for each in list_held(library)]
    return RedactPlan(
        [_described(key, entry) for key, entry in changed],
        sum(old != new for old, new in rules.reviews.items()),
        traces_of(library, [entry for _, entry in changed if entry], forks=False) + held,
    )


def _described(key: str, entry: Entry | None) -> Redacted:
    if entry:
        return Redacted(entry.session.agent, entry.session.session_id, entry.session.title)
    agent, name = key.split("/")
    return Redacted(agent, name, "")


def redact(library: Library, scrubber: Scrubber) -> None:
    """Apply the redaction rules to the whole history.

    The caller holds the sync lock, and tells the remotes afterwards.
    """
    with library.transaction() as transaction:
        rules = ByRules(transaction.objects, scrubber, library.tree(transaction.parent))
        rewrite = Rewrite(transaction.objects, (), rules)
        if transaction.parent and rewrite.history(transaction.parent) != transaction.parent:
            marker = dict([redaction_file(set(rules.changed), rules.outcome())])
            subject = f"Redact {len(rules.changed)} session{'s' * (len(rules.changed) != 1)} again"
            publish_rewrite(library, transaction, rewrite, marker, subject)
        library.secret_mark.unlink(missing_ok=True)
    merge_strays(library, scrubber)  # Any earlier, and it would hold a copy with the secret.
    purge_if_owed(library)
