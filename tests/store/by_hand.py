"""Commits that no capture makes: reviews, and the work of a faulty or hostile device."""

from cly.store.git.commits import Commit, write_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import BLOB, TREE, Node
from cly.store.git.pack import PackWriter
from cly.store.git.repository import move_head
from cly.store.library import Library
from cly.store.tree import reviews
from cly.store.tree.receipts import write_receipt


def review(device, session_id, text):
    with Library(device.library) as library:
        entry = library.find(session_id)
        span = reviews.Span("claude", session_id, entry.revision, (0, 0), (1, 0))
        with library.transaction() as transaction:
            sources = reviews.Sources(task="review", spans=(span,))
            reviews.write_review(transaction, "review.md", sources, text)
            write_receipt(transaction, "publication", entry)
            transaction.commit("Review")
        reviews.refresh_copies(library)


def raw_tree(objects, mode, name, oid):
    return Node(TREE, objects.add(TREE, b"%s %s\0%s" % (mode, name, bytes.fromhex(oid))))


def tree_bomb(objects, blob):
    node = Node(BLOB, blob)
    for _ in range(20):
        editor = TreeEditor(objects, "4b825dc642cb6eb9a060e54bf8d69288fbee4904")
        for name in "abcdefgh":
            editor.set(name, node)
        node = Node(TREE, editor.write())
    return node


HOSTILE = {
    "climbs": lambda objects, blob, own: ("x", raw_tree(objects, b"100644", b"..", blob)),
    "slash": lambda objects, blob, own: ("x", raw_tree(objects, b"100644", b"a/../b", blob)),
    "git": lambda objects, blob, own: ("x", raw_tree(objects, b"100644", b".GIT", blob)),
    "link": lambda objects, blob, own: ("x", raw_tree(objects, b"120000", b"link", blob)),
    "bomb": lambda objects, blob, own: ("x", tree_bomb(objects, blob)),
    "misplaced": lambda objects, blob, own: ("sessions/claude/2026-03/other", own[1]),
    "no-prose": lambda objects, blob, own: (f"{own[0]}/prose/0000/0000.jsonl", Node(BLOB, blob)),
    "no-facts": lambda objects, blob, own: (f"{own[0]}/session.json", Node(BLOB, blob)),
    "no-native": lambda objects, blob, own: (f"{own[0]}/native", None),
    "no-library": lambda objects, blob, own: ("cly.json", None),
    "flat-prose": lambda objects, blob, own: (f"{own[0]}/prose", Node(BLOB, blob)),
    "tombstone": lambda objects, blob, own: ("tombstones/a/b.json", Node(BLOB, blob)),
    "deep": lambda objects, blob, own: ("tombstones/" + "a/" * 50 + "b", Node(BLOB, blob)),
    "review": lambda objects, blob, own: ("reviews/x/sources.json", Node(BLOB, blob)),
}


def take_back_by_hand(device):
    """Restore the tree of the commit before the newest, which stays in the history."""
    with Library(device.library) as library, library.lock():
        head, writer = library.head(), PackWriter(library.objects)
        commit = write_commit(
            writer, Commit(device.git("rev-parse", "main~:"), (head,), 2, "Back\n")
        )
        writer.publish(), writer.discard()
        move_head(library.git_folder, head, commit)


def commit_by_hand(device, change):
    """What a faulty or hostile device would have in its library."""
    with Library(device.library) as library, library.lock():
        (entry,), writer = library.sessions(), PackWriter(library.objects)
        editor = TreeEditor(writer, library.tree())
        editor.set(
            *change(writer, writer.add(BLOB, b"junk\n"), (entry.folder, Node(TREE, entry.tree)))
        )
        commit = write_commit(writer, Commit(editor.write(), (library.head(),), 1, "Change\n"))
        writer.publish(), writer.discard()
        move_head(library.git_folder, library.head(), commit)
