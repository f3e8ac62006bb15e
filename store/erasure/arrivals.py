"""Keep out of the library what another device stored under weaker redaction rules.

A pattern may itself be a secret, so rules never travel. This device applies its own to the
history that arrives, and the others follow as they follow `cly redact --rewrite`.
"""

from collections.abc import Collection, Iterator, Mapping

from cly.store.erasure.merge import Joined
from cly.store.erasure.rewrite import Rewrite
from cly.store.erasure.states import Scrubber
from cly.store.erasure.swaps import ByRules
from cly.store.errors import MalformedState
from cly.store.git.commits import new_commit, read_commit, write_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import BLOB, COMMIT, EMPTY_TREE, Node, Readable, Writable
from cly.store.tree.comparison import Comparison
from cly.store.tree.differences import sides_of
from cly.store.tree.folders import key_of, subfolders
from cly.store.tree.hiding import hide
from cly.store.tree.layout import SESSIONS
from cly.store.tree.markers import redaction_file
from cly.store.tree.sessions import read_session


class _InSessions(ByRules):
    """This redaction passes over every session but some."""

    def __init__(
        self, objects: Writable, scrubber: Scrubber, newest: str, keys: Collection[str]
    ) -> None:
        super().__init__(objects, scrubber, newest)
        self._keys = keys

    def session(self, folder: str, tree: str) -> str:
        return super().session(folder, tree) if key_of(folder) in self._keys else tree


def redact_arrivals(
    objects: Writable, joined: Joined, new: Mapping[str, int], scrubber: Scrubber
) -> tuple[Joined, int]:
    """Return the merge without the secrets that it would bring, and how many sessions had some.

    `new` has the kind of each object that the merge would add to the library.
    """
    keys = _doubtful_sessions(objects, joined.ours, new, scrubber) if new else None
    if keys is None:
        return joined, 0
    rules = _InSessions(objects, scrubber, read_commit(objects, joined.commit).tree, keys)
    rewrite = Rewrite(objects, (), rules)
    tip = rewrite.history(joined.commit)
    if tip == joined.commit:
        return joined, 0
    editor = TreeEditor(objects, read_commit(objects, tip).tree)
    path, marker = redaction_file(set(rules.changed), rules.outcome())
    editor.set(path, Node(BLOB, objects.add(BLOB, marker)))
    head = write_commit(objects, new_commit(editor.write(), tip, "Redact what arrived\n"))
    became = rewrite.replaced
    replaced = {old: became.get(new, new) for old, new in joined.replaced.items()} | became
    ours = joined.ours and became.get(joined.ours, joined.ours)
    return Joined(head, ours, replaced), len(rules.changed)


def _doubtful_sessions(
    objects: Writable, ours: str | None, new: Mapping[str, int], scrubber: Scrubber
) -> set[str] | None:
    """Return the keys of the sessions to redact, or None if nothing that arrived is in doubt."""
    has_match = scrubber.matches_pattern(objects.read(oid) for oid in new if new[oid] == BLOB)
    if not (ours or has_match):
        return None
    states = list(_new_states(objects, new))
    root = read_commit(objects, ours).tree if ours else EMPTY_TREE
    own = sides_of(objects, root, (key_of(at) for at, _ in states))
    comparison, keys, undone = Comparison(objects), set(), set()
    for folder, tree in states:
        key = key_of(folder)
        old = [read_session(objects, each) for each in own.get(key, {}).values()]
        hiding = [each for each in old if each.session.redactions]
        if not (has_match or hiding):
            continue
        try:
            state = read_session(objects, tree)
            if any(each.session.unredacted for each in [state, *old]):
                undone.add(key)
            if has_match or any(hide(comparison, state, each) is not state for each in hiding):
                keys.add(key)
        except MalformedState:
            keys.add(key)  # Only the newest state is checked, and any other may hold anything.
    return keys - undone if keys or has_match else None


def _new_states(objects: Readable, new: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yield the folder and tree of each state of a session that is new, in whichever commit."""
    seen = set()

    def below(path: str, tree: str) -> Iterator[tuple[str, str]]:
        if tree in new and tree not in seen:
            seen.add(tree)
            if path.count("/") == 3:
                yield path, tree
            else:
                for name, inner in subfolders(objects, tree).items():
                    yield from below(f"{path}/{name}", inner)

    for commit in (oid for oid, kind in new.items() if kind == COMMIT):
        root = read_commit(objects, commit).tree
        yield from below(SESSIONS, subfolders(objects, root).get(SESSIONS, ""))
