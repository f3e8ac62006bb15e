"""An erased session is nowhere, and stays so."""

import itertools
import shutil

import pytest

from tests.rig.devices import Device, Requests, remote_text
from tests.rig.transcripts import ClaudeTranscript
from tests.store.by_hand import review

folder_only = pytest.mark.parametrize("place", ["folder"], indirect=True)
WORD = "zanzibar"


@pytest.fixture
def pair(place, tmp_path):
    """Two devices that share a session to erase and one to keep."""
    a, b = (Device(tmp_path / name, place) for name in "ab")
    secret = a.talk(WORD)
    a.talk("harmless"), a.sync(), b.sync()
    return a, b, secret


def test_the_text_is_in_no_object_or_file_here_or_on_the_remote(place, home):
    a = Device(home.path, place)
    secret, kept = a.talk(WORD), a.talk("harmless")
    secret.turn(f"more {WORD}", "yes"), a.do("document"), a.sync()
    review(a, secret.id, f"It was about {WORD}"), review(a, kept.id, "A fine review")
    a.do("document", "catch-up", ok=None), a.do("search", WORD), a.sync()
    a.git("tag", "old"), a.git("gc", "-q")
    a.run("git", "hash-object", "-w", "--stdin", cwd=a.library, stdin=WORD)
    a.write(".local/state/cly/titles-1.json", WORD)
    a.write(".local/state/cly/handoffs/claude-x/context.md", WORD)
    a.write(".local/state/cly/transfers/tmp1/session", WORD)
    commits = int(a.git("rev-list", "--count", "main"))
    assert WORD in remote_text(place)
    answer = a.do("erase", secret.id[:8], "--yes")
    assert {trace["kind"] for trace in answer["unreachable"]} == {"source", "notes", "bundles"}
    assert str(secret.path) in answer["unreachable"][0]["where"]
    secret.turn(f"still {WORD}", "yes"), a.do("document")
    assert WORD not in a.everything_stored() + remote_text(place)
    assert secret.id not in a.git("ls-tree", "-r", "main", "receipts")
    assert a.prompts() == {"harmless"} and "A fine review" in a.everything_stored()
    assert int(a.git("rev-list", "--count", "main")) == commits + 1
    a.fsck(), a.do("verify", "--remote", "origin")


def test_erase_asks_first_and_a_dry_run_changes_nothing(home):
    a = Device(home.path)
    secret = a.talk(WORD, "abc-1")
    head = a.head()
    assert a.do("erase", secret.id, ok=False)["code"] == "confirmation-required"
    assert a.do("erase", secret.id, "absent", "--yes", ok=False)["code"] == "session-not-found"
    assert "the agent's own copy" in a.cly("erase", secret.id, "--dry-run").out
    assert a.head() == head
    assert "Erased 1 session" in a.cly("erase", "abc", "--yes").out
    a.talk("innocent", "abc-2")
    assert a.do("erase", "abc", "--yes", ok=False)["code"] == "session-ambiguous"
    assert a.do("erase", "abc-1", "--yes")["sessions"][0]["status"] == "erased"


def test_a_fork_that_holds_a_copy_is_reported(tmp_path):
    a = Device(tmp_path / "a")
    secret = a.talk(WORD)
    copied = secret.path.read_bytes().replace(secret.id.encode(), b"fork")
    ClaudeTranscript(a, "fork").append(copied).turn("own", "words")
    a.talk("unrelated")
    traces = a.do("erase", secret.id, "--yes")["unreachable"]
    assert [trace["where"] for trace in traces if trace["kind"] == "fork"] == ["claude:fork"]
    a.fsck()


@pytest.mark.slow
@folder_only
def test_an_old_device_does_not_bring_it_back_and_holds_it_until_confirmed(pair, place):
    a, b, secret = pair
    b.take_over(secret).turn(f"offline {WORD}", "yes"), b.talk("offline work")
    a.do("erase", secret.id, "--yes")
    assert b.do("sync", "--push", ok=False)["code"] == "pull-needed"
    assert [each["code"] for each in b.sync("--dry-run")["warnings"]] == ["erasure-coming"]
    assert f"erased: claude:{secret.id}" in b.cly("sync").out
    a.sync(), b.do("document")
    assert a.head() == b.head() and b.prompts() == {"harmless", "offline work"}
    assert len(a.git("rev-list", "--max-parents=0", "main").split()) == 1, "rewritten alike"
    assert WORD not in a.everything_stored() + remote_text(place)
    assert WORD in b.everything_stored()
    assert b.do("erase", secret.id, "--yes")["sessions"][0]["status"] == "held"
    assert WORD not in b.everything_stored()


@folder_only
def test_a_held_session_goes_when_the_grace_period_ends(pair, monkeypatch):
    a, b, secret = pair
    a.do("erase", secret.id, "--yes")
    (held,) = b.sync()["erased"]
    assert b.do("sync")["held"] == [held]
    monkeypatch.setattr("cly.store.erasure.held.now", lambda: held["until"])
    assert b.do("sync")["held"] == [] and WORD not in b.everything_stored()


@pytest.mark.slow
@folder_only
def test_a_held_session_can_be_brought_back_everywhere_and_erased_again(pair, place):
    a, b, secret = pair
    secret.path.unlink()
    a.do("erase", secret.id, "--yes"), b.sync()
    b.do("erase", "--undo", secret.id[:8]), b.sync()
    assert a.sync()["restored"] == [f"claude:{secret.id}"]
    assert a.prompts() == b.prompts() == {WORD, "harmless"}
    a.do("erase", secret.id, "--yes"), b.sync(), b.do("erase", "--held", "--yes")
    assert WORD not in a.everything_stored() + b.everything_stored() + remote_text(place)


@pytest.mark.slow
@folder_only
def test_a_second_erasure_does_not_cut_short_what_is_held(pair, place, tmp_path):
    a, b, secret = pair
    c = Device(tmp_path / "c", place)
    longer = b.take_over(secret).turn("only on b", "yes")
    b.do("document"), longer.path.unlink(), c.sync()
    a.do("erase", secret.id, "--yes"), b.sync(), c.sync()
    c.do("erase", "--undo", secret.id), c.sync(), b.sync()
    c.do("erase", secret.id, "--yes"), b.sync()
    b.do("erase", "--undo", secret.id)
    assert b.prompts() == {WORD, "only on b", "harmless"}


@pytest.mark.slow
@folder_only
def test_two_devices_erase_different_sessions_while_apart(pair, place):
    a, b, secret = pair
    other = a.talk("quixotic")
    a.sync(), b.sync()
    for device, session in [(a, secret), (b, other)]:
        with Requests().cut_at(0):
            assert device.do("erase", session.id, "--yes", ok=False)["code"] == "erase-incomplete"
    a.sync(), b.sync(), a.sync()
    assert a.head() == b.head() and a.prompts() == {"harmless"}
    assert len(a.git("rev-list", "--max-parents=0", "main").split()) == 1
    assert WORD not in remote_text(place) and "quixotic" not in remote_text(place)


def saved_state(tmp_path, *folders):
    """A function that puts the folders back as they are now."""
    for folder in folders:
        shutil.copytree(folder, tmp_path / "saved" / folder.name)

    def reset():
        shutil.rmtree(tmp_path / "new", ignore_errors=True)
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "saved" / folder.name, folder)

    return reset


@pytest.mark.slow
@folder_only
def test_an_erasure_cut_at_any_request_is_completed_by_the_next_sync(pair, place, tmp_path):
    a, b, secret = pair
    b.take_over(secret).turn(f"more {WORD}", "yes"), b.talk("from b"), b.sync()
    reset = saved_state(tmp_path, a.path, place.folder)
    for number in itertools.count():
        with Requests().cut_at(number, arrives=True) as requests:
            a.do("erase", secret.id, "--yes", ok=None)
        a.sync()
        fresh = Device(tmp_path / "new", place)
        fresh.sync("--pull")
        assert fresh.prompts() == {"harmless", "from b"}
        assert WORD not in a.everything_stored() + remote_text(place), number
        if not requests.fired:
            break
        reset()


@pytest.mark.slow
@folder_only
@pytest.mark.parametrize("order", list(itertools.permutations(["erase", "sync", "gc"], 2)), ids=str)
def test_after_any_race_the_remote_alone_has_all_that_was_pushed(pair, place, tmp_path, order):
    a, b, secret = pair
    a.talk("from a"), b.talk("from b")
    reset = saved_state(tmp_path, a.path, b.path, place.folder)
    first, second = ([word, secret.id, "--yes"] if word == "erase" else [word] for word in order)
    for number in itertools.count():
        with Requests().overtaken_at(number, lambda: b.do(*second)) as requests:
            a.do(*first)
        if not requests.fired:
            break
        fresh = Device(tmp_path / "new", place)
        fresh.sync("--pull")
        assert fresh.prompts() - {WORD} == {"harmless", "from a", "from b"}, number
        assert (WORD in remote_text(place)) == ("erase" not in order), number
        reset()
