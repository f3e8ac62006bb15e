"""End a repair with a history without what is lost, and with the best copy of each session."""

from contextlib import suppress

from cly.store.errors import LibraryDamaged
from cly.store.filters import Filter
from cly.store.git.commits import new_commit, write_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import EMPTY_TREE, TREE, Node, read_tree, write_tree
from cly.store.git.pack import PackWriter
from cly.store.git.reach import tree_objects
from cly.store.git.repository import move_head
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.commit_messages import rewritten_message
from cly.store.tree.copies import settle
from cly.store.tree.folders import key_of, subfolders
from cly.store.tree.invariants import check_session
from cly.store.tree.layout import SESSIONS, session_key
from cly.store.tree.markers import TOMBSTONES
from cly.store.tree.sessions import read_session
from cly.store.tree.upgrade import completed
from cly.store.upkeep.verify import Inspection
from cly.store.upkeep.walk import Walk, is_session_folder


def cut_out_damage(
    library: Library, seen: Inspection, start: str | None, fresh: Library, *, drop: bool
) -> list[str]:
    """Rewrite the history without what is damaged, and return what was done.

    Unless `drop`, this is done only if no message, review or other file is given up.
    """
    writer = PackWriter(library.objects, tight=True)
    try:
        cut = _Cut(writer, seen, Walk(seen.scan, start or "0" * 40))
        tip = cut.history()
        editor = TreeEditor(writer, cut.tree_of(tip))
        losses = [f"files in {name}/" for name in cut.keep_other_folders(editor)]
        losses += [f"messages of {name}" for name in cut.refill(editor, fresh)]
        if losses and not drop:
            return []
        commit = new_commit(completed(writer, editor.write()), tip, "Repair the library\n")
        head = write_commit(writer, commit)
        writer.publish()
    finally:
        writer.discard()
    # No transaction can start while the newest commit cannot be read.
    move_head(library.git_folder, seen.head, head)
    lines = [f"Gave up {loss}, which are nowhere else." for loss in losses]
    return [
        "Took the damaged states out of the history, and kept each session's best copy.",
        *lines,
    ]


class _Cut:
    def __init__(self, writer: PackWriter, seen: Inspection, walk: Walk) -> None:
        self._writer, self._seen, self._walk = writer, seen, walk
        self._trees: dict[str, str] = {}
        self._commits: dict[str, tuple[str, str]] = {}

    def history(self) -> str | None:
        commits, waiting = self._walk.commits, [self._walk.tip]
        while waiting and waiting[-1] in commits:
            old = commits[waiting[-1]]
            parents = [parent for parent in old.parents if parent in commits]
            if unfinished := [parent for parent in parents if parent not in self._commits]:
                waiting += unfinished
                continue
            new_parents = tuple(dict.fromkeys(self._commits[parent][0] for parent in parents))
            new = old._replace(tree=self._without_damage("", old.tree), parents=new_parents)
            if new != old:  # An erasure finds a title only through the session that it names.
                before = self._commits[parents[0]][1] if parents else EMPTY_TREE
                new = new._replace(message=rewritten_message(self._writer, new, before))
            oid = waiting.pop()
            self._commits[oid] = oid if new == old else write_commit(self._writer, new), new.tree
        return self._commits.get(self._walk.tip, (None,))[0]

    def tree_of(self, tip: str | None) -> str:
        return self._commits[self._walk.tip][1] if tip else EMPTY_TREE

    def keep_other_folders(self, editor: TreeEditor) -> list[str]:
        """Keep what can be read of the newest root's other folders.

        Return the names of those that lose a file.
        """
        hurt = []
        for name, tree in subfolders(self._writer, self._walk.newest_root()).items():
            if name != SESSIONS:
                kept = self._without_damage(name, tree)
                editor.set(name, Node(TREE, kept) if kept != EMPTY_TREE else None)
                hurt += [name] * (kept != tree)
        return hurt

    def refill(self, editor: TreeEditor, fresh: Library) -> list[str]:
        """Put in each session's best sound copies; name those that are shorter than they were."""

        def is_erased(key: str) -> bool:
            return bool(editor.get(f"{TOMBSTONES}/{key}.json"))

        had = self._message_counts()
        candidates = [*self._walk.newest_folders().items(), *self._walk.sound.items()]
        candidates += [(entry.folder, entry.tree) for entry in self._seen.remembered]
        copies: dict[str, list[Entry]] = {}
        for folder, tree in dict.fromkeys(candidates):
            if entry := self._sound(folder, tree):
                copies.setdefault(key_of(folder), []).append(entry)
        for entry in fresh.sessions(Filter(unlisted=True)):
            key = key_of(entry.folder)
            # The agent may still have a session that was erased.
            if not is_erased(key) and (key not in copies or self._is_hurt(key, had, copies[key])):
                for oid, kind in tree_objects(fresh.objects, entry.tree).items():
                    self._writer.add(kind, fresh.objects.read(oid))
                copies.setdefault(key, []).append(entry)
        editor.set(SESSIONS, None)
        erased = set(filter(is_erased, [*had, *copies]))
        for key in copies.keys() - erased:
            for copy in settle(self._writer, copies[key]):
                editor.set(copy.folder, Node(TREE, copy.tree))
        short = (key for key in had.keys() - erased if self._is_hurt(key, had, copies.get(key, [])))
        return sorted(key.replace("/", ":") for key in short)

    def _is_hurt(self, key: str, had: dict[str, list[int]], copies: list[Entry]) -> bool:
        counts = [copy.session.message_count for copy in settle(self._writer, copies)]
        before = had.get(key, [])
        return len(counts) < len(before) or sum(counts) < sum(before)

    def _message_counts(self) -> dict[str, list[int]]:
        """Return the message count of each side from before the damage, by session.

        A side that nothing describes counts as one message.
        """
        counts = {entry.folder: entry.message_count for entry in self._seen.remembered}
        for folder, tree in self._walk.newest_folders().items():
            counts.setdefault(folder, 1)
            with suppress(LibraryDamaged):
                counts[folder] = read_session(self._seen.scan, tree).session.message_count
        grouped: dict[str, list[int]] = {}
        for folder, count in counts.items():
            grouped.setdefault(key_of(folder), []).append(count)
        return grouped

    def _sound(self, folder: str, tree: str) -> Entry | None:
        scan = self._seen.scan
        with suppress(LibraryDamaged):
            if all(oid in scan for oid in tree_objects(scan, tree)):
                entry = read_session(scan, tree)
                if session_key(entry.session.agent, entry.session.session_id) == key_of(folder):
                    return check_session(
                        scan, entry.folder, tree, lambda oid: scan.describe(oid)[1]
                    )
        return None

    def _without_damage(self, path: str, tree: str) -> str:
        if self._walk.is_whole(tree):
            return tree
        is_unit = is_session_folder(path) or path.startswith("reviews/")
        if is_unit or tree in self._walk.missing:
            return EMPTY_TREE if path else write_tree(self._writer, {})
        if tree not in self._trees:
            entries = {}
            for name, node in read_tree(self._writer, tree).items():
                if node.kind == TREE:
                    node = Node(TREE, self._without_damage(f"{path}/{name}".lstrip("/"), node.oid))
                if node.oid != EMPTY_TREE and node.oid not in self._walk.missing:
                    entries[name] = node
            self._trees[tree] = write_tree(self._writer, entries)
        return self._trees[tree]
