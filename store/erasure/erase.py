"""Work out what an erasure of sessions would reach in this library, and carry it out."""

from collections.abc import Mapping, Sequence

import msgspec

from cly.store.erasure.held import Held, list_held, release
from cly.store.erasure.purge import owe_purge, purge_if_owed
from cly.store.erasure.replaced import note_replaced
from cly.store.erasure.rewrite import Rewrite
from cly.store.erasure.states import Scrubber
from cly.store.erasure.traces import Trace, traces_of
from cly.store.errors import SessionAmbiguous, SessionNotFound
from cly.store.git.commits import read_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import BLOB, Node
from cly.store.library import Library
from cly.store.transaction import Transaction
from cly.store.tree.layout import session_key
from cly.store.tree.markers import read_markers, read_tombstone, tombstone_file


class Target(msgspec.Struct, frozen=True):
    agent: str
    session_id: str
    # archived; held, after another device erased it; or erased already, so only remotes are left
    status: str
    title: str = ""
    message_count: int = 0
    sides: int = 0

    @property
    def name(self) -> str:
        return f"{self.agent}:{self.session_id}"


class ErasePlan(msgspec.Struct, frozen=True):
    sessions: list[Target]
    unreachable: list[Trace]


def plan_erasure(library: Library, names: Sequence[str]) -> ErasePlan:
    """Plan the erasure of the named sessions.

    Naming one side of a session that diverged names all of them.
    """
    targets = list({target.name: target for target in (_find(library, n) for n in names)}.values())
    copies = [c for t in targets for c in library.catalog.copies(t.agent, t.session_id)]
    return ErasePlan(targets, traces_of(library, copies))


def erase(library: Library, plan: ErasePlan, scrubber: Scrubber) -> None:
    """Remove the plan's sessions from the whole history.

    The caller holds the sync lock, and tells the remotes afterwards.
    """
    with library.transaction() as transaction:
        doomed = [t for t in plan.sessions if transaction.copies(t.agent, t.session_id)]
        if doomed:
            keys = {session_key(target.agent, target.session_id) for target in doomed}
            files = dict(tombstone_file(transaction, t.agent, t.session_id) for t in doomed)
            rewrite = Rewrite(transaction.objects, keys)
            subject = f"Erase {len(doomed)} session{'s' * (len(doomed) > 1)}"
            publish_rewrite(library, transaction, rewrite, files, subject)
    named = {target.name for target in plan.sessions}
    for held in list_held(library):
        if held.name in named:
            release(library, held)
    purge_if_owed(library, scrubber)


def publish_rewrite(
    library: Library,
    transaction: Transaction,
    rewrite: Rewrite,
    markers: Mapping[str, bytes],
    subject: str,
) -> None:
    """Move the branch to the filtered history, topped by a commit that adds the markers."""
    assert transaction.parent
    objects, tip = transaction.objects, rewrite.history(transaction.parent)
    editor = TreeEditor(objects, read_commit(objects, tip).tree)
    for path, data in markers.items():
        editor.set(path, Node(BLOB, objects.add(BLOB, data)))
    note_replaced(library, rewrite.replaced)
    owe_purge(library)
    transaction.commit_onto(tip, editor.write(), subject)


def find_held(library: Library, name: str) -> Held:
    """Return the held copy of the session that `name` means.

    Where a session was redacted and then erased, this is the erasure's copy, so the secret stays
    out.
    """
    held = list_held(library)
    chosen = _only(name, [Target(each.agent, each.session_id, "held") for each in held])
    if not chosen:
        hint = "`cly erase --held --dry-run` lists the sessions that can be brought back."
        raise SessionNotFound(f"No held session is named {name!r}.", hint=hint)
    copies = (each for each in held if each.name == chosen.name)
    return min(copies, key=lambda each: each.reason != "erased")


def _find(library: Library, name: str) -> Target:
    held = {each.name for each in list_held(library)}
    blobs = read_markers(library.objects, library.tree()).tombstones.values()
    gone = [
        Target(t.agent, t.session_id, "held" if f"{t.agent}:{t.session_id}" in held else "erased")
        for t in (read_tombstone(library.objects, blob) for blob in blobs)
    ]
    try:
        entry = library.find(name)
    except SessionNotFound:
        if target := _only(name, gone):
            return target
        raise
    session, copies = entry.session, library.catalog.copies
    sides = len(copies(session.agent, session.session_id))
    archived = Target(
        session.agent, session.session_id, "archived", session.title, session.message_count, sides
    )
    # Or the same command, run twice, would erase a second session with the same prefix.
    return _only(name, [archived, *gone]) or archived


def _only(name: str, targets: list[Target]) -> Target | None:
    wanted = name.strip().lower()
    spellings = {t.name: (t.session_id.lower(), t.name.lower()) for t in targets}
    exact = [t for t in targets if wanted in spellings[t.name]]
    fits = [t for t in targets if spellings[t.name][":" in wanted].startswith(wanted)]
    found = {target.name: target for target in exact or fits if wanted}
    if len(found) > 1:
        raise SessionAmbiguous(name, sorted(found))
    return next(iter(found.values()), None)
