"""What the members of a share see of each other."""

import json
import os
import sys

import pytest

from tests.publish.recall.test_mcp import talk
from tests.rig.devices import Requests, remote_text
from tests.rig.stores import Place
from tests.rig.teams import Team
from tests.rig.viewer import Site
from tests.rig.waiting import wait_until

CODE = "def borrow(pool, timeout):\n    return pool.acquire(timeout=timeout, fair=True)\n"
SAME = "5a3e0000-0000-4000-8000-000000000001"
slow = pytest.mark.slow


def write_pool(member):
    transcript = member.talk("Make the pool fair")
    arguments = {"file_path": str(member.clone.top / "pool.py"), "content": CODE}
    return transcript.tool("File created successfully", "Write", arguments)


@pytest.mark.slow
def test_three_members_blame_withdraw_and_refuse_a_forgery(team):
    alice, bob, carol = team.joined("alice", "bob", "carol")
    written, regretted = write_pool(alice), alice.talk("Grumble about walruses")
    subagent = alice.talk("Ask the narwhals", regretted.id + "-agent")
    folder = regretted.path.with_suffix("") / "subagents"
    folder.mkdir(parents=True), subagent.path.rename(folder / "agent-a1.jsonl")
    bob.talk("Speed up the login")
    assert [member.sync()["pushed"] for member in (alice, bob, carol)] == [2, 1, 0]

    commit = carol.clone.commit({"pool.py": CODE}, time="2026-03-02T00:00:00Z")
    for line in carol.do("blame", "pool.py")["lines"]:
        assert [(s["owner"], s["session_id"]) for s in line["sessions"]] == [("alice", written.id)]
    printed = carol.cly("blame", "pool.py", cwd=carol.clone.top).out
    assert f"cly show alice@{written.id[:8]}" in printed and "Make the pool fair" in printed
    assert not carol.do("blame", "pool.py", "--owner", "me")["lines"][0]["sessions"]
    for option in (("--file", "pool.py"), ("--commit", commit)):
        assert carol.titles(*option) == {("alice", "Make the pool fair")}

    assert carol.do("search", "walruses", "--tools")["hits"]
    assert carol.do("search", "narwhals")["hits"][0]["subagent"]
    assert "walruses" in team.text() and "walruses" in carol.everything_stored()
    assert alice.do("share", "withhold", regretted.id)["shares"][0]["withdrawn"] == 1
    assert carol.sync()["removed"] == 1
    for text in (team.text(), carol.everything_stored()):
        assert not any(word in text for word in ("alruses", "arwhals", regretted.id))
    assert (None, "Grumble about walruses") in alice.titles()

    alice.talk("Add a metric"), bob.talk("Drop the cache")
    alice.sync(), bob.sync()
    part = team.part_of(bob)
    signature, _, body = part.read_bytes().partition(b"\n")
    part.write_bytes(signature + b"\n" + json.dumps(json.loads(body) | {"sessions": {}}).encode())
    failure = carol.do("sync", ok=False)
    assert failure["code"] == "share-part-refused" and "bob" in failure["error"]
    assert carol.titles() == {
        ("alice", "Make the pool fair"),
        ("alice", "Add a metric"),
        ("bob", "Speed up the login"),
    }
    assert [each["code"] for each in bob.sync()["warnings"]] == ["share-part-replaced"]
    assert carol.sync()["pulled"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place", "options"),
    [
        ("folder", ["--encrypt"]),
        *(pytest.param(kind, [], marks=slow) for kind in ("git", "moto", "sftp")),
        pytest.param("gitea", ["--encrypt"], marks=slow),
    ],
    indirect=["place"],
)
def test_every_kind_of_place_carries_a_session_and_its_erasure(tmp_path, place, options):
    team = Team(tmp_path, place)
    alice, bob = team.member("alice"), team.member("bob")
    alice.join(*options)
    erased = alice.talk("Count the walruses")
    alice.talk("Make the pool fair"), alice.sync()
    reader = alice if options else None
    assert "walruses" in team.text(reader)
    if options:
        assert not any(word in team.text() for word in ("walruses", "alice", "acme", erased.id))
        assert bob.join(ok=False)["code"] == "share-encrypted"
        key = bob.join("--encrypt")["public_key"]
        assert key in bob.sync()["warnings"][0]["hint"] and not bob.titles()
        alice.join("--recipient", key), alice.sync()
    else:
        bob.join()
    bob.talk("Speed up the login")
    assert bob.sync()["pulled"] == 2 and alice.sync()["pulled"] == 1

    assert alice.do("erase", erased.id, "--yes")["shares"][0]["withdrawn"] == 1
    bob.sync()
    assert bob.titles() == {("alice", "Make the pool fair"), (None, "Speed up the login")}
    for text in (team.text(reader), bob.everything_stored(), alice.everything_stored()):
        assert "walruses" not in text


def test_an_erasure_reaches_what_a_killed_upkeep_left_of_a_teammates_session(team):
    alice, bob = team.joined("alice", "bob")
    erased = alice.talk("Count the walruses")
    alice.sync(), bob.sync()
    git = bob / ".local/state/cly/shares/teammates/.git"
    pack = max(git.glob("objects/pack/*.pack"), key=lambda path: path.stat().st_size).read_bytes()
    (git / "cly-upkeep").mkdir()
    for place in ("cly-upkeep/pack-0.pack", "objects/pack/compact-0.pack"):
        (git / place).write_bytes(pack)

    alice.do("erase", erased.id, "--yes"), bob.sync()
    assert "walruses" not in bob.everything_stored()


@slow
@pytest.mark.parametrize("place", ["git"], indirect=True)
def test_leaving_a_share_on_a_git_host_drops_the_local_copy_of_it(tmp_path, place):
    (alice,) = Team(tmp_path, place).joined("alice")
    erased = alice.talk("Count the walruses")
    alice.sync(), alice.do("share", "remove", "team", "--keep-mine")
    alice.do("erase", erased.id, "--yes")
    assert not [*alice.path.glob(".local/state/cly/git-mirrors/*/objects")]


@pytest.mark.slow
def test_one_id_of_three_members_is_three_sessions(team):
    members = alice, bob, carol = team.joined("alice", "bob", "carol")
    for member in members:
        member.talk(f"Pool of {member.name}", SAME), member.sync()
    for name, title in {
        "5a3e": "carol",
        "bob@5a3e": "bob",
        f"Alice@claude:{SAME}": "alice",
    }.items():
        assert carol.do("show", name)["session"]["title"] == f"Pool of {title}"
    for owner, wanted in {"me": {None}, "others": {"alice", "bob"}, "BOB": {"bob"}}.items():
        assert {each for each, _ in carol.titles("--owner", owner)} == wanted
        assert {h["owner"] for h in carol.do("search", "pool", "--owner", owner)["hits"]} == wanted
    assert len(carol.titles()) == carol.do("list", "--limit", "1")["total"] == 3
    assert len({hit["name"] for hit in carol.do("search", "pool", "--limit", "6")["hits"]}) == 3

    alice.do("erase", SAME, "--yes")
    assert alice.sync()["pulled"] == 2 and bob.sync()["removed"] == 1
    assert bob.titles() == {(None, "Pool of bob"), ("carol", "Pool of carol")}
    assert alice.do("show", "5a3e", ok=False)["code"] == "session-ambiguous"


def test_a_teammates_session_reaches_no_backup_statistic_note_or_other_share(team, tmp_path):
    alice, bob = team.joined("alice", "bob")
    backup, other = (Place(str(tmp_path / name), tmp_path / name) for name in ("backup", "other"))
    bob.do("remote", "add", "backup", backup.url)
    bob.do("share", "add", "zoo", other.url, "--yes")
    theirs = alice.talk("Count the walruses")
    bob.talk("Speed up the login"), alice.sync(), bob.sync(), bob.sync()
    assert ("alice", "Count the walruses") in bob.titles()

    stats, status = bob.do("stats"), bob.do("document", "status")
    assert status["sessions"] == status["pending"]["reviews"] == 1
    places = [remote_text(backup), Team(tmp_path / "second", other).text(), bob.stored_text()]
    assert all("login" in text for text in places)
    for text in (*places, json.dumps(stats)):
        assert not any(word in text for word in ("walruses", theirs.id, "alice"))
    for command in (["erase", "--yes"], ["export"], ["share", "withhold"]):
        assert bob.do(*command, f"alice@{theirs.id}", ok=False)["code"] == "session-not-found"


def test_a_teammates_session_goes_on_as_a_copy_in_ones_own_clone(team):
    alice, bob = team.joined("alice", "bob")
    theirs = alice.talk("Make the pool fair")
    alice.sync(), bob.sync()
    bob.do("profile", "set", "claude", "--bin", sys.executable)  # With --json, it is not started.
    bob.do("resume", f"alice@{theirs.id[:6]}", "--dry-run")
    assert not (bob / ".claude").exists()

    resumed = bob.do("resume", f"alice@{theirs.id[:6]}", cwd=bob.path)["session"]
    restored = bob.do("restore", theirs.id)["sessions"][0]
    handed = bob.do("handoff", theirs.id, "--to", "codex")
    for copy in (resumed, restored, handed):
        assert copy["directory"] == str(bob.clone.top) and copy["session_id"] != theirs.id
        own = bob.do("show", copy["session_id"])["session"]
        assert (own["owner"], own["messages"][0]["content"]) == (None, "Make the pool fair")
    assert resumed["session_id"] in resumed["command"]


@pytest.mark.slow
def test_a_sync_reads_only_the_parts_and_sessions_that_changed(team):
    alice, bob, carol = team.joined("alice", "bob", "carol")
    grown = alice.talk("Make the pool fair")
    alice.talk("Add a metric"), bob.talk("Speed up the login")
    alice.sync(), bob.sync(), carol.sync()
    before, old = team.place.files(), set(team.files_of(alice))
    assert carol.sync()["pulled"] == 0 and team.place.files() == before

    grown.turn("And quick", "Done"), alice.sync()
    with Requests().watching() as requests:
        assert carol.sync()["pulled"] == 1
    read = {team.place.folder / key for key in requests.keys}
    (new,) = set(team.files_of(alice)) - old
    unchanged = {team.part_of(bob), *team.files_of(bob), *old}
    assert {new, team.part_of(alice)} <= read and not read & unchanged
    assert carol.do("show", grown.id)["session"]["message_count"] == 4


@slow
def test_the_same_session_shows_once_from_two_shares_or_from_ones_other_machine(team, tmp_path):
    alice, laptop, bob = team.joined("alice", "laptop", "bob")
    for machine in (alice, laptop):
        machine.do("remote", "add", "backup", tmp_path / "backup")
    alice.talk("Make the pool fair"), alice.sync(), laptop.sync("--pull")
    assert laptop.titles() == {(None, "Make the pool fair")}

    for member in (alice, bob):
        member.do("share", "add", "zoo", tmp_path / "other", "--yes"), member.sync()
    assert bob.do("list", "--all")["total"] == 1
    bob.do("share", "remove", "team"), bob.sync()
    assert bob.titles() == {("alice", "Make the pool fair")}


@slow
def test_leaving_withdraws_ones_own_sessions_and_drops_the_teammates(team):
    alice, bob = team.joined("alice", "bob")
    alice.talk("Count the walruses"), bob.talk("Speed up the login")
    alice.sync(), bob.sync(), alice.sync()
    assert alice.do("share", "remove", "team")["withdrawn"] == 1
    assert "walruses" not in team.text() and "login" not in alice.everything_stored()
    assert bob.sync()["removed"] == 1 and not alice.do("share", "list")["shares"]

    assert alice.join()["member"] == "alice"
    assert alice.sync()["pulled"] == bob.sync()["pulled"] == 1


@slow
def test_the_teammates_library_is_built_again_when_it_is_damaged(team):
    alice, bob = team.joined("alice", "bob")
    alice.talk("Make the pool fair"), alice.sync(), bob.sync()
    next((bob.state / "shares/teammates/.cache").glob("catalog-*.sqlite")).write_bytes(b"x" * 9000)
    bob.do("list", ok=None)
    assert bob.titles() == {("alice", "Make the pool fair")}
    for pack in (bob.state / "shares/teammates/.git/objects/pack").iterdir():
        pack.unlink()
    assert bob.sync()["pulled"] == 1
    assert bob.titles() == {("alice", "Make the pool fair")}


@pytest.fixture
def reader(team):
    """A member who has a session of their own, and one with the same id from a teammate."""
    alice, bob = team.joined("alice", "bob")
    arguments = {"file_path": str(alice.clone.top / "pool.py"), "content": CODE}
    alice.talk("Make the <b>pool</b> fair", SAME).tool("Wrote walruses", "Write", arguments)
    bob.talk("Drain the pool", SAME), alice.sync(), bob.sync()
    bob.clone.write({"pool.py": CODE})
    return bob


@slow
def test_the_viewer_shows_teammates_with_a_filter_and_counts_only_ones_own(reader):
    with Site(reader) as site:

        def get(path):
            return wait_until(lambda: "data-waiting" not in (page := site.get(path)) and page, path)

        for path in ("/?", "/?q=pool&"):
            both, mine, theirs = (get(f"{path}owner={each}") for each in ("", "me", "alice"))
            assert "@alice" in both and "Drain" in both and "<b>pool</b>" not in both
            assert "@alice" not in mine and "Drain" not in theirs and "@alice" in theirs
        assert '<option value="alice"' in both
        assert "@alice" in get("/?file=pool.py") and "@alice" in get("/?q=walruses&tools=1")
        page = get(f"/session/alice@claude:{SAME}")
        assert "<b>alice</b>" in page and f"cly resume alice@claude:{SAME}" in page
        assert "pool.py" in page and "Drain" not in page and "Revisions" not in page
        assert "fair" not in get("/activity")


@slow
def test_mcp_gives_an_agent_the_teammates_sessions_of_its_project(reader, tmp_path):
    async def conversation(client, call):
        found = await call("search_sessions", query="pool")
        assert "shared by: alice" in found and "Drain" in found
        assert "alice" not in await call("list_sessions", owner="me")
        assert "Drain" not in await call("list_sessions", owner="others")
        assert f"alice@claude:{SAME}" in await call("blame", file="pool.py")
        assert "Write call" in await call(
            "read_session", session=f"alice@claude:{SAME}", tools=True
        )

    async def elsewhere(client, call):
        assert "alice" not in await call("search_sessions", query="pool")
        await call("read_session", is_error=True, session=f"alice@claude:{SAME}")

    talk(reader, conversation, "--project", str(reader.clone.top))
    talk(reader, elsewhere, "--project", str(tmp_path / "another"))


def test_status_tells_of_a_share_and_takes_it_for_no_backup(team, tmp_path):
    def levels(check):
        return [f["status"] for f in bob.do("status", ok=None)["findings"] if f["check"] == check]

    alice, bob = team.joined("alice", "bob")
    alice.talk("Make the pool fair"), alice.sync(), bob.sync()
    (share,) = bob.do("status", ok=None)["shares"]
    assert (share["mine"], share["theirs"], levels("backup")) == (0, 1, ["warning"])
    bob.do("remote", "add", "backup", tmp_path / "backup"), bob.talk("Drain the pool")
    team.part_of(alice).write_bytes(b"damaged")
    bob.sync(ok=False)
    assert "problem" in levels("share") and "problem" not in levels("backup")


@slow
def test_the_service_syncs_a_share_where_there_is_no_remote(team):
    alice, bob = team.joined("alice", "bob")
    alice.talk("Make the pool fair")
    alice.cly("document", "start", "--sync")
    try:
        wait_until(lambda: bob.sync()["pulled"], "the collector's sync")
    finally:
        alice.cly("document", "stop")
    assert bob.titles() == {("alice", "Make the pool fair")}


@slow
def test_the_states_that_fetches_replace_are_dropped_after_a_week(team):
    def commits():
        listing = ["git", "cat-file", "--batch-all-objects", "--batch-check"]
        return bob.run(*listing, cwd=bob.state / "shares/teammates").out.count("commit")

    alice, bob = team.joined("alice", "bob")
    grown = alice.talk("Make the pool fair")
    for _ in range(2):
        grown.turn("Go on", "Done"), alice.sync(), bob.sync()
    assert commits() == 2
    os.utime(bob.state / "shares/teammates/tidied", (0, 0))
    bob.sync()
    assert commits() == 1 and len(bob.prose(grown.id)) == 6
