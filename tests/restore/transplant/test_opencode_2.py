"""Sessions of both OpenCode versions are restored, and the real OpenCode 2 resumes them."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from tests.ingest.agents import databases
from tests.ingest.agents.archive import TURNS
from tests.rig.moving import restore, save
from tests.rig.programs import require

FIRST = "Why does the pool run dry?"
ANSWER = "It holds five connections."


@pytest.fixture(autouse=True)
def script(model):
    model.script[FIRST] = f"[[think Look first.]] [[run echo $PWD/pool.py]] [[say {ANSWER}]]"


def upgrade(agents):
    link = agents.home.path.with_name(f"{agents.home.path.name}-programs") / "opencode"
    link.unlink()
    link.symlink_to(require("opencode2"))


def opencode_2(agents, *words, cwd="code/api", stdin=""):
    result = agents.home.run("opencode", *words, "--standalone", cwd=agents.trust(cwd), stdin=stdin)
    assert result.status == 0, result.out + result.err
    return result.out


def turn(agents, prompt, *flags, **options):
    output = opencode_2(agents, "run", "--format", "json", *flags, stdin=prompt, **options)
    return json.loads(output.splitlines()[0])["sessionID"]


def said(home, session):
    assert not home.json("document")["warnings"]
    return [text for _, text in home.prose(session)]


def test_a_session_of_version_1_goes_on_after_an_upgrade_and_on_a_new_machine(
    agents, other_agents, model
):
    home, elsewhere = agents.home, other_agents.home
    session = json.loads(
        agents.run("opencode", "run", "--format", "json", stdin=FIRST).out.split("\n")[0]
    )["sessionID"]
    old = save(home, session)

    upgrade(agents)
    model.script["After the upgrade."] = "[[say Still here.]]"
    home.write("code/api/notes.txt", "Attached words.\n")
    turn(agents, "After the upgrade.", "--session", session, "--file", "notes.txt")
    assert said(home, session) == [FIRST, ANSWER, "After the upgrade.", "Still here."]
    assert len(home.sessions()) == 1

    opencode_2(agents, "session", "delete", session)
    assert restore(home, session, cwd=home / "code/api")["status"] == "restored"
    turn(agents, "Once more.", "--session", session)
    assert "Still here." in model.asked("Once more.")[-1].text

    upgrade(other_agents)
    new = other_agents.trust("src/api")
    assert restore(elsewhere, old, cwd=new)["status"] == "restored"
    turn(other_agents, "Go on there.", "--session", session, cwd=new)
    heard = model.asked("Go on there.")[-1].text
    assert FIRST in heard and ANSWER in heard and f"{new}/pool.py" in heard
    assert said(elsewhere, session) == [FIRST, ANSWER, "Go on there.", "Echo: Go on there."]


def test_a_session_of_version_2_resumes_elsewhere_under_a_new_id(agents, other_agents, model):
    upgrade(agents)
    upgrade(other_agents)
    bundle = save(agents.home, turn(agents, FIRST))
    new = other_agents.trust("src/api")
    other_agents.home.run("git", "init", cwd=new)
    first, second = (
        restore(other_agents.home, bundle, *flags, cwd=new) for flags in ([], ["--new-id"])
    )
    listed = opencode_2(other_agents, "session", "list", cwd=new)
    assert first["session_id"] in listed and second["session_id"] in listed

    turn(other_agents, "Go on there.", "--session", second["session_id"], cwd=new)

    heard = model.asked("Go on there.")[-1].text
    assert ANSWER in heard and f"{new}/pool.py" in heard and str(agents.home.path) not in heard
    assert said(other_agents.home, second["session_id"])[1:] == [
        ANSWER,
        "Go on there.",
        "Echo: Go on there.",
    ]
    assert said(other_agents.home, first["session_id"]) == [FIRST, ANSWER]


def add_project(database, home):
    times = {"time_created": 1, "time_updated": 1, "sandboxes": "[]"}
    for name, worktree in (("global", "/"), ("p", str(home.path))):
        databases.insert(database, "project", id=name, worktree=worktree, **times)


@pytest.mark.slow
def test_version_1_refuses_a_session_of_version_2(home, other_home):
    databases.opencode_2(home, "ses_1", TURNS)
    with closing(sqlite3.connect(databases.empty_opencode(other_home))) as database:
        with database:
            add_project(database, other_home)
        before = list(database.iterdump())
        document = other_home.json("restore", save(home, "ses_1"), status=1)
        assert (document["code"], "before OpenCode 2" in document["error"]) == (
            "agent-unready",
            True,
        )
        assert list(database.iterdump()) == before


def test_a_bundle_cannot_make_version_2_act_by_itself(home, other_home):
    rules = [{"action": "deny", "resource": "*", "effect": effect} for effect in ("allow", "deny")]
    with closing(sqlite3.connect(databases.opencode_2(home, "ses_1", TURNS))) as database, database:
        databases.add_opencode_2_session(
            database, "ses_1", TURNS, permission=rules, time_suspended=1
        )
        waiting = {"type": "user", "payload": {"text": "Run it."}, "delivery": "queue"}
        databases.insert(
            database,
            "session_inbox",
            id="m",
            session_id="ses_1",
            enqueued_seq=9,
            time_created=1,
            **waiting,
        )
        for content in (b"\xff picture", b"forged"):
            digest = sha256(b"\xff picture" if content[0] == 0xFF else b"other").hexdigest()
            databases.insert(
                database,
                "blob",
                hash=digest,
                mime="image/png",
                bytes=1,
                data=content,
                time_created=1,
            )
            databases.insert(
                database, "blob_ref", session_id="ses_1", message_id="m", hash=digest, seq=0
            )
    path = databases.opencode_2(other_home, "ses_2", TURNS)
    other_home.env["OPENCODE_DB"] = path.name
    with closing(sqlite3.connect(path)) as database:
        with database:
            add_project(database, other_home)
        restore(other_home, save(home, "ses_1"))
        query = "SELECT permission, time_suspended FROM session_v2 WHERE id = 'ses_1'"
        assert database.execute(query).fetchone() == (json.dumps(rules[1:]), None)
        assert not database.execute("SELECT * FROM session_inbox").fetchall()
        attached = database.execute("SELECT data FROM blob JOIN blob_ref USING (hash)").fetchall()
        assert attached == [(b"\xff picture",)]
