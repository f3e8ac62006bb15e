"""Commits that fall off the branch are found and merged, and never purged unseen."""

import json
import shutil
from unittest import mock

import pytest

from cly.store.errors import LibraryBusy
from cly.store.git.batch import encode_entry
from cly.store.git.database import Database
from cly.store.git.repack import write_packs
from tests.rig.devices import Device
from tests.rig.home import CLY
from tests.rig.mounts import with_read_only
from tests.rig.transcripts import ClaudeTranscript


def copy_over(source, target):
    shutil.copytree(source / ".git", target / ".git", dirs_exist_ok=True)


def copy_object(source, target, oid):
    kind, data = Database(source.library / ".git").read_typed(oid)
    write_packs(Database(target.library / ".git"), [(oid, encode_entry(kind, data))])


def copied_both_ways(device, tmp_path, older):
    other = Device(tmp_path / "other")
    copy_over(older, other.library)
    other.talk("on the other machine")
    copy_over(other.library, device.library)


def conflicted_ref(device, tmp_path, older):
    ref = device.library / ".git/refs/heads/main"
    ref.rename(ref.with_name("main.sync-conflict-1"))
    copy_over(older, device.library)


def reset(device, tmp_path, older):
    device.git("reset", "--soft", "HEAD~1")


@pytest.fixture(params=[copied_both_ways, conflicted_ref, reset])
def fallen(request, tmp_path):
    """A device, the id of a session on its branch, and that of one whose only copy is off it."""
    device = Device(tmp_path / "a")
    first = device.talk("first")
    copy_over(device.library, tmp_path / "older")
    lost = device.talk("only here")
    lost.path.unlink()
    request.param(device, tmp_path, tmp_path / "older")
    assert "only here" not in device.prompts()
    return device, first.id, lost.id


def test_verify_names_the_sessions_and_a_repair_merges_them(fallen):
    device, _, lost = fallen
    before = device.prompts()
    verdict = device.do("verify", ok=False)
    assert [(p["kind"], p["sessions"]) for p in verdict["problems"]] == [
        ("stray", [f"claude:{lost}"])
    ]

    device.do("verify", "--repair")
    assert device.prompts() == before | {"only here"}
    device.fsck()


def test_status_notices_them_and_a_sync_merges_and_sends_them(fallen, tmp_path):
    device, fresh = fallen[0], Device(tmp_path / "fresh")
    device.talk("afterwards")
    assert "moved the library's branch" in str(device.do("status", ok=False))

    for each in (device, fresh):
        each.do("remote", "add", "origin", tmp_path / "remote"), each.sync()
    assert {"only here", "afterwards"} < fresh.prompts()
    assert "moved the library's branch" not in str(device.do("status", ok=None))


def test_a_branch_that_was_moved_without_loss_is_no_problem_once_verified(tmp_path):
    device, who = Device(tmp_path / "a"), ("-c", "user.name=u", "-c", "user.email=u@example.com")
    device.talk("first")
    device.git("update-ref", "refs/heads/main", device.git(*who, "commit-tree", "main:", "-m", "A"))
    assert "moved the library's branch" in str(device.do("status", ok=False))

    device.do("verify")
    assert "moved the library's branch" not in str(device.do("status", ok=None))


def test_erasing_another_session_merges_them_first(fallen):
    device, first, _ = fallen
    device.do("erase", first, "--yes")

    assert "only here" in device.prompts()
    assert "About first" not in device.everything_stored()
    device.do("verify")


@pytest.mark.parametrize("has_older_branch", [False, True])
def test_merging_them_undoes_no_erasure(tmp_path, has_older_branch):
    device, other = Device(tmp_path / "a"), Device(tmp_path / "b")
    erased = device.talk("private")
    copy_over(device.library, other.library)
    other.talk("on the other machine")
    device.do("erase", erased.id, "--yes")
    head = device.head()
    copy_over(other.library, device.library)
    if not has_older_branch:
        device.git("update-ref", "refs/heads/main", head)

    device.do("verify", ok=False)
    device.do("verify", "--repair")
    device.do("erase", "--held", "--yes")
    assert device.prompts() == {"on the other machine"}
    assert "About private" not in device.everything_stored()


@pytest.mark.parametrize("command", ["verify", "erase", "redact"])
def test_the_whole_sessions_of_a_commit_that_was_copied_in_part_are_kept(tmp_path, command):
    device, other = Device(tmp_path / "a"), Device(tmp_path / "b")
    first = device.talk("first")
    copy_over(device.library, other.library)
    other.talk("not copied")
    earlier = {*other.library.glob(".git/objects/pack/*")}
    copied = other.talk("copied")
    for path in {*other.library.glob(".git/objects/pack/*")} - earlier:
        shutil.copy(path, device.library / ".git/objects/pack")

    (problem,) = device.do("verify", ok=False)["problems"]
    assert (problem["kind"], problem["sessions"]) == ("stray", [f"claude:{copied.id}"])
    device.configure("[redaction]\npatterns = ['first']")
    words = {"verify": ["--repair"], "erase": [first.id, "--yes"], "redact": ["--rewrite", "--yes"]}
    device.do(command, *words[command])
    assert "copied" in device.prompts()
    assert ("About first" in device.everything_stored()) == (command == "verify")
    device.do("verify")


@pytest.mark.slow
def test_a_redaction_that_was_copied_in_part_is_repeated_when_the_rest_comes(tmp_path):
    device, other = Device(tmp_path / "a"), Device(tmp_path / "b")
    device.talk("key is ALPHA-1")
    copy_over(device.library, other.library)
    other.configure("[redaction]\npatterns = ['ALPHA-1']")
    other.do("redact", "--rewrite", "--yes"), other.talk("copied")
    objects = other.git("rev-list", "--objects", "--no-object-names", "--no-walk", "main").split()
    for oid in objects:
        if "REDACTED" not in other.git("cat-file", "-p", oid):
            copy_object(other, device, oid)
    device.do("verify", "--repair")
    assert device.prompts() == {"key is ALPHA-1", "copied"}

    shutil.copytree(
        *(each.library / ".git/objects" for each in (other, device)), dirs_exist_ok=True
    )
    device.do("verify", "--repair"), device.do("erase", "--held", "--yes")
    assert "ALPHA-1" not in device.everything_stored()


@pytest.mark.parametrize("command", ["verify", "erase", "sync"])
@pytest.mark.parametrize("is_known", [False, True])
def test_what_was_stored_under_weaker_rules_is_redacted(tmp_path, command, is_known):
    device, other = Device(tmp_path / "a"), Device(tmp_path / "b")
    device.configure("[redaction]\npatterns = ['ALPHA-1']")
    device.do("remote", "add", "origin", tmp_path / "remote")
    first, talk = device.talk("first"), device.talk("key is ALPHA-1" if is_known else "no key")
    copy_over(device.library, other.library)
    other.take_over(talk).turn("again ALPHA-1", "ok"), other.do("document")
    head = device.talk("later") and device.head()
    copy_over(other.library, device.library)
    device.git("update-ref", "refs/heads/main", head)
    if command == "sync":  # It looks for strays only once the branch was seen to jump.
        device.git("update-ref", "refs/heads/main", "main~1")

    words = {"verify": ["--repair"], "erase": [first.id, "--yes"], "sync": ["--no-refresh"]}
    device.do(command, *words[command])
    assert "again [REDACTED:custom]" in device.prompts()
    assert "ALPHA-1" not in device.everything_stored()
    device.do("verify")


def test_a_secret_in_them_is_redacted_with_the_rest(fallen):
    device = fallen[0]
    device.configure("[redaction]\npatterns = ['first|only here']")
    device.do("redact", "--rewrite", "--yes")

    assert len(device.listed()) >= 2
    assert "only here" not in device.everything_stored()


@pytest.mark.slow
@pytest.mark.parametrize("is_reset", [False, True])
def test_a_library_on_a_read_only_disk_is_verified_like_any_other(home, is_reset):
    for prompt in ("one", "two"):
        ClaudeTranscript(home).turn(prompt, "ok")
        home.cly("document")
    if is_reset:
        home.git("reset", "--soft", "HEAD~1")
    verdict = json.loads(home.run(*with_read_only(home.path), CLY, "--json", "verify").out)

    assert [problem["kind"] for problem in verdict["problems"]] == ["stray"] * is_reset


@pytest.mark.parametrize("loss", ["session", "turn", "marker"])
def test_a_commit_that_goes_back_to_an_earlier_tree_is_found_and_mended(tmp_path, loss):
    device = Device(tmp_path / "a")
    transcript = device.talk("key is ALPHA-1")
    if loss == "session":
        transcript = device.talk("later")
    elif loss == "turn":
        transcript.turn("later", "ok")
    else:
        device.configure("[redaction]\npatterns = ['ALPHA-1']")
        transcript.tool("output")
    device.do("document")
    shutil.rmtree(device / ".claude")
    before, who = device.prompts(), ("-c", "user.name=u", "-c", "user.email=u@example.com")
    commit = device.git(*who, "commit-tree", "main~1^{tree}", "-p", "main", "-m", "Revert")
    device.git("update-ref", "refs/heads/main", commit)
    assert device.prompts() != before

    (problem,) = device.do("verify", ok=False)["problems"]
    assert (problem["kind"], problem["sessions"]) == ("dropped", [f"claude:{transcript.id}"])
    device.do("verify", "--repair")
    assert device.prompts() == before


def test_a_commit_that_never_reached_the_branch_is_no_loss(tmp_path):
    device = Device(tmp_path / "a")
    device.talk("first").turn("second", "ok")
    with mock.patch("cly.store.transaction.move_head", side_effect=LibraryBusy("Stopped.")):
        device.do("document", ok=False)

    assert "dangling commit" in device.git("fsck")
    device.do("verify")
