import msgspec
import pytest

from cly.store.errors import FormatTooNew
from cly.store.git.objects import TREE, Node
from cly.store.library import Library
from cly.store.tree import reviews
from cly.store.tree.receipts import Receipts, write_receipt
from cly.store.tree.reviews import Reviews, Sources, Span
from tests.rig.archive import captured
from tests.rig.transcripts import ClaudeTranscript


def record(home, kind, entry, detail=""):
    with Library(home.library) as library, library.transaction() as transaction:
        write_receipt(transaction, kind, entry, detail)
        return transaction.commit("Record")


def waiting(home, kind):
    with Library(home.library) as library:
        return sorted(
            e.session.session_id for e in Receipts(library, kind).pending(library.sessions())
        )


def sources(*names):
    return Sources(task="t", spans=tuple(Span("claude", n, "0", (0, 0), (1, 0)) for n in names))


def test_a_receipt_covers_one_kind_of_work_on_one_revision(home):
    talk = ClaudeTranscript(home, "a").turn("Same", "Same")
    ClaudeTranscript(home, "B").turn("Same", "Same")
    entries = captured(home)
    assert waiting(home, "review") == ["B", "a"]
    assert record(home, "review", entries["a"])
    assert not record(home, "review", entries["a"])
    assert (waiting(home, "review"), waiting(home, "filing")) == (["B"], ["B", "a"])
    record(home, "review", entries["B"])
    talk.turn("More", "Yes")
    captured(home)
    assert waiting(home, "review") == ["a"]
    home.fsck()


def test_the_cache_follows_a_branch_that_was_moved_back(home):
    ClaudeTranscript(home, "a").turn("One", "Two")
    record(home, "review", captured(home)["a"])
    assert waiting(home, "review") == []
    home.git("update-ref", "refs/heads/main", "main~")
    assert waiting(home, "review") == ["a"]


def test_all_that_was_made_from_a_session_can_be_removed_with_its_copies(home):
    older = home.write(home.library / "reviews/2026-10-07T103000Z-1a2b3c4d.md", "from before")
    with Library(home.library) as library:
        with library.transaction() as transaction:
            gone = reviews.write_review(transaction, "review.md", sources("a", "b"), "Of a and b")
            kept = reviews.write_review(transaction, "plan.json", sources("b"), "Of b")
            reviews.write_review(transaction, "batch.md", sources("a"), "Of a")
            transaction.commit("Review")
        reviews.refresh_copies(library)
        assert (home.library / "reviews" / gone).read_text() == "Of a and b"
        packet = home.write(reviews.packet_path(library), reviews.PACKET_MARK + b"A title")
        with library.transaction() as transaction:
            tree = transaction.tree.get("reviews").oid
            tree = reviews.without_sessions(transaction.objects, tree, lambda _, name: name == "a")
            transaction.tree.set("reviews", Node(TREE, tree))
            transaction.commit("Erase")
        reviews.refresh_copies(library, purge=True)
        assert list(Reviews(library).folders) == [kept]
    assert {path.name for path in older.parent.iterdir()} == {older.name, kept}
    assert not packet.exists()


def test_a_review_of_a_newer_format_is_refused(home):
    with Library(home.library) as library:
        with library.transaction() as transaction:
            newer = msgspec.structs.replace(sources("a"), format=2)
            name = reviews.write_review(transaction, "batch.md", newer, "Text")
            transaction.commit("Review")
        with pytest.raises(FormatTooNew):
            Reviews(library).sources(name)
