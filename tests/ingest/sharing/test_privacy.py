"""What reaches a share, found by reading every byte there."""

import subprocess

import pytest

from tests.rig.git_hosts import BareRepository
from tests.rig.repositories import Repository
from tests.rig.teams import Team, opened
from tests.rig.transcripts import CodexTranscript


@pytest.mark.slow
def test_nothing_of_another_project_reaches_a_git_share(tmp_path):
    team = Team(tmp_path, BareRepository(tmp_path / "share.git"))
    alice = team.member("alice")
    secret = Repository.create(alice / "code/api-zebra", "git@example.com:me/zebra.git")
    nested = Repository.create(alice.clone.top / "vendor/quagga")
    templated = team.project.clone(alice / "code/okapi")
    templated.git("remote", "set-url", "origin", "git@example.com:me/okapi.git")
    (alice / "taxes").mkdir()
    private = [
        alice.talk("Plan the zebra", directory=secret.top, branch="zebra-branch"),
        alice.talk("Plan the quagga", directory=nested.top),
        alice.talk("Plan the okapi", directory=templated.top),
        alice.talk("File the taxes", directory=alice / "taxes"),
    ]
    worktree = alice.clone.worktree(alice / "code/fix", "fix")
    shared = alice.talk("Make the pool fair")
    alice.talk("Fix it in a worktree", directory=worktree.top)
    alice.do("document"), alice.do("tag", shared.id, "gnu")
    telling = [
        alice.talk("Recall").tool(f"session: claude:{private[3].id} | title: File the taxes"),
        alice.talk("Read").tool("okapi plans", "Read", {"file_path": f"{templated.top}/plan.md"}),
        alice.talk("List").tool("one\n~/code/api-zebra  Plan the zebra"),
        alice.talk("Search").tool(alice.cly("search", "taxes").out),
        alice.talk("Briefed").tool(f"File the taxes\nRead: cly show --from 2 {private[3].id[:8]}"),
    ]
    parent = CodexTranscript(alice, directory=secret.top).turn("Feed the zebra", "Fed")
    fork = CodexTranscript(alice, directory=alice.clone.top, forked_from_id=parent.id)
    telling.append(fork.turn("Go on", "Gone"))

    preview = alice.join()
    assert {s["title"] for s in preview["sessions"]} == {
        "Make the pool fair",
        "Fix it in a worktree",
    }
    report = alice.sync()
    for told in (preview, report, alice.do("share", "list")["shares"][0]):
        assert {h["session"].partition(":")[2] for h in told["held_back"]} == {
            t.id for t in telling
        }

    command = ["git", "-C", team.place.url, "cat-file", "--batch-all-objects", "--batch"]
    text = opened(subprocess.check_output(command))
    assert "Make the pool fair" in text and "Fix it in a worktree" in text
    words = ["zebra", "quagga", "okapi", "taxes", "gnu", secret.git("rev-parse", "HEAD")]
    for word in [*words, *(each.id for each in [*private, *telling, parent]), alice.head()]:
        assert word not in text

    alice.do("share", "allow", telling[0].id), alice.do("share", "allow", private[0].id)
    assert alice.sync()["pushed"] == 1 and "zebra" not in team.text()


@pytest.mark.slow
def test_add_shows_what_it_would_share_and_asks(team):
    alice = team.member("alice")
    alice.talk("Too early", started="2026-01-05")
    alice.talk("Make the pool fair").tool("walruses in the output")
    withheld = alice.talk("Grumble")
    words = ["share", "add", "team", team.place.url, "--since", "2026-02-01", "--prose-only"]
    unasked = alice.cly(*words, cwd=alice.clone.top, status=1)
    assert "Make the pool fair" in unasked.out and "--yes" in unasked.err
    assert len(alice.do(*words, "--dry-run")["sessions"]) == 2
    assert not team.place.folder.exists() and not alice.do("share", "list")["shares"]

    alice.do(*words, "--yes"), alice.do("share", "withhold", withheld.id)
    brief = alice.cly("brief", cwd=alice.clone.top).out
    assert "Make the pool fair" in brief and "Grumble" not in brief
    assert alice.sync("--dry-run")["pushed"] == 1 and "pool" not in team.text()
    assert alice.sync()["pushed"] == 1 and "Make the pool fair" in team.text()
    assert not any(word in team.text() for word in ("Too early", "walruses", "Grumble"))

    (bob,) = team.joined("bob")
    bob.sync()
    (name,) = (each["name"] for each in bob.do("list")["sessions"])
    failure = bob.do("resume", name, ok=False)
    assert failure["code"] == "not-resumable" and f"cly handoff {name}" in failure["hint"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "command"),
    [
        ('[redaction]\npatterns = ["walrus-[0-9]+"]', ["redact", "--rewrite", "--yes"]),
        ('[redaction]\npatterns = ["walrus-[0-9]+"]', ["sync"]),
        ('[exclude]\nsessions = ["5a3e"]', ["sync"]),
        ('[exclude]\nprojects = ["api"]', ["sync"]),
    ],
)
def test_a_later_rule_reaches_what_was_shared(team, table, command):
    alice, bob = team.joined("alice", "bob")
    transcript = alice.talk("Log in", "5a3e0000-0000-4000-8000-000000000001")
    transcript.turn("Use walrus-4711", "Done").tool("walrus-4711 accepted")
    folder = transcript.path.with_suffix("") / "subagents"
    folder.mkdir(parents=True), alice.talk("Try walrus-4711").path.rename(folder / "agent-a1.jsonl")
    alice.sync(), bob.sync()
    assert any(hit.get("subagent") for hit in bob.do("search", "4711", "--tools")["hits"])

    config = alice / ".config/cly/config.toml"
    config.write_text(f"{config.read_text()}\n{table}\n")
    alice.do(*command), bob.sync()
    assert "walrus-4711" not in team.text() + bob.everything_stored()
    assert len(bob.titles()) == ("redaction" in table)


def test_an_erasure_says_when_a_share_is_out_of_reach_and_a_sync_completes_it(team):
    (alice,) = team.joined("alice")
    erased = alice.talk("Count the walruses")
    alice.sync()
    away = team.place.folder.rename(team.folder / "unmounted")
    assert alice.do("erase", erased.id, "--yes", ok=False)["code"] == "erase-incomplete"
    assert "--keep-mine" in alice.do("share", "remove", "team", ok=False)["hint"]
    assert not team.place.folder.exists()
    away.rename(team.place.folder)
    assert alice.sync()["withdrawn"] == 1 and "walruses" not in team.text()


def test_a_share_and_a_remote_or_two_projects_never_have_one_place(team, tmp_path):
    alice, bob = team.member("alice"), team.member("bob")
    alice.join(), alice.do("remote", "add", "backup", tmp_path / "backup")
    other = Repository.create(bob / "code/zebra").top
    Repository(tmp_path / "papers").write({"letter.txt": "Dear"})
    refused = {
        "share-other-project": bob.join(cwd=other, ok=False),
        "share-needs-project": bob.join(cwd=bob.path, ok=False),
        "remote-foreign": bob.do("remote", "add", "backup", team.place.url, ok=False),
        "remote-not-encrypted": bob.join("--encrypt", ok=False),
        "share-name-taken": bob.join("--as", "alice", ok=False),
        "usage": bob.join("--as", "../me", ok=False),
        "remote-exists": alice.do("share", "add", "zoo", tmp_path / "backup", "-y", ok=False),
    }
    assert [each["code"] for each in refused.values()] == list(refused)
    assert alice.join(cwd=other, ok=False)["code"] == "share-other-project"
    assert (
        bob.do("share", "add", "a", tmp_path / "papers", "-y", ok=False)["code"] == "remote-foreign"
    )
    assert not bob.do("share", "list")["shares"]


@pytest.mark.parametrize("command", [["share", "withhold"], ["erase", "--yes"]], ids=" ".join)
def test_taking_a_session_back_also_takes_those_that_quote_it(team, command):
    (alice,) = team.joined("alice")
    first = alice.talk("Count the walruses")
    alice.talk("Recall").tool(f"session: claude:{first.id} | title: Count the walruses")
    alice.talk("Make the pool fair"), alice.sync()
    (report,) = alice.do(*command, first.id)["shares"]
    assert (report["withdrawn"], report["pushed"], len(report["held_back"])) == (2, 0, 1)
    assert "walruses" not in team.text() and "pool" in team.text()


@pytest.mark.slow
def test_a_copy_of_what_is_not_shared_is_held_back(team):
    alice, bob = team.joined("alice", "bob")
    other = Repository.create(alice / "code/other", "git@example.com:me/other.git")
    elsewhere, doomed = alice.talk("zebra", directory=other.top), alice.talk("quagga")
    fair = alice.talk("okapi")
    alice.sync(), bob.sync()
    for member, session in [(alice, elsewhere), (alice, doomed), (bob, doomed), (bob, fair)]:
        member.do("restore", session.id, "--new-id", "--into", member.clone.top)
    bob.do("handoff", doomed.id, "--to", "codex")
    alice.do("share", "withhold", doomed.id)
    causes = [each["cause"] for member in (alice, bob) for each in member.sync()["held_back"]]
    assert causes.count(f"it is a copy of alice@claude:{doomed.id}, which is not shared") == 2
    assert "zebra" not in team.text() and "quagga" not in team.text()
    alice.sync()
    assert alice.titles("--owner", "bob") == {("bob", "okapi")}
