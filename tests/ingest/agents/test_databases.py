"""SQLite stores: read while open, never written, and named when they cannot be read."""

import shutil
from contextlib import closing

import pytest

from cly.ingest import database
from tests.ingest.agents import archive, databases
from tests.ingest.agents.archive import OTHER, SESSION, TURNS, only_session, prose, spoken
from tests.ingest.agents.databases import (
    ADD,
    add_cursor_chat,
    add_opencode_session,
    connect,
    insert,
)
from tests.ingest.agents.formats import FORMATS

each_database = pytest.mark.parametrize("name", ADD)


def open_as_agent(path):
    agent = connect(path)
    agent.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
    return agent


def listed(home):
    """By another process: closing a file in this one would drop the agent's locks on it."""
    named = ["(", "-name", "*.*db*", "-o", "-name", "*.sqlite*", ")"]
    ours = ["-name", "cly", "-prune", "-o"]
    return sorted(
        home.run("find", ".", *ours, *named, "-exec", "cksum", "{}", "+").out.splitlines()
    )


@pytest.mark.slow
@each_database
def test_rows_in_the_log_are_read_while_the_agent_writes(home, name):
    with closing(open_as_agent(FORMATS[name].write(home, SESSION, TURNS[:1]))) as agent:
        with agent:
            ADD[name](agent, SESSION, TURNS[:2])
        ADD[name](agent, SESSION, TURNS)  # not committed
        before = listed(home)
        home.cly("document")
        assert listed(home) == before
        assert len(before) == 3
        assert home.prose(SESSION) == spoken(TURNS[:2])
        agent.commit()
        home.cly("document")
        assert home.prose(SESSION) == spoken(TURNS)
    assert databases.LOGIN not in home.stored_text()


@each_database
@pytest.mark.parametrize("suffixes", [("", "-wal"), ("", "-wal", "-shm")], ids=["backup", "crash"])
def test_a_log_that_nobody_has_open_is_read_and_left_alone(home, other_home, name, suffixes):
    path = FORMATS[name].write(other_home, SESSION, TURNS[:1])
    copy = home / path.relative_to(other_home.path)
    copy.parent.mkdir(parents=True)
    home.configure('[stores]\ncrush = ["~/code"]\n')
    with closing(open_as_agent(path)) as agent:
        with agent:
            ADD[name](agent, SESSION, TURNS)
        for suffix in suffixes:
            shutil.copy(f"{path}{suffix}", f"{copy}{suffix}")
    before = archive.fingerprint(home)
    assert prose(only_session()) == spoken(TURNS)
    assert archive.fingerprint(home) == before


@each_database
def test_an_unchanged_database_is_not_opened(home, name, monkeypatch):
    FORMATS[name].write(home, SESSION, TURNS)
    archive.run()
    monkeypatch.setattr(database, "snapshot", lambda path: pytest.fail("opened"))
    assert archive.run().unchanged == 1


@each_database
@pytest.mark.parametrize("damage", [lambda data: b"x" * len(data), lambda data: data[:5000]])
def test_a_corrupt_database_is_named_and_costs_nothing_else(home, name, damage):
    path = FORMATS[name].write(home, SESSION, TURNS)
    archive.run()
    path.write_bytes(damage(path.read_bytes()))
    FORMATS["pi"].write(home, OTHER, TURNS)
    for _ in range(2):
        [problem] = archive.run().problems
        assert (problem.path, "damaged" in problem.cause) == (str(path), True)
    assert [prose(entry) for entry in archive.entries()] == [spoken(TURNS)] * 2


@pytest.mark.slow
def test_a_locked_database_is_named_and_read_later(home):
    path = databases.cursor_editor(home, SESSION, TURNS)
    FORMATS["pi"].write(home, OTHER, TURNS)
    with closing(connect(path)) as agent:
        agent.execute("BEGIN EXCLUSIVE")
        [problem] = home.json("document", status=1)["problems"]
    assert (problem["path"], problem["code"]) == (str(path), "source-locked")
    assert len(archive.entries()) == 1
    assert [captured.session_id for captured in archive.run().sessions] == [SESSION]


@pytest.mark.parametrize(
    "name, change, named",
    [
        ("opencode", "ALTER TABLE part RENAME TO pieces", "no table part"),
        ("opencode", "ALTER TABLE message RENAME data TO body", "no column message.data"),
        ("cursor_editor", "DROP TABLE cursorDiskKV", "no table cursorDiskKV"),
    ],
)
def test_an_unknown_schema_needs_an_export(home, name, change, named):
    path = FORMATS[name].write(home, SESSION, TURNS)
    with closing(connect(path)) as agent:
        agent.execute(change)
    report = archive.run()
    [told] = report.warnings + report.problems
    assert (told.path, told.code, named in told.cause) == (str(path), "needs-export", True)


def test_a_part_that_is_edited_in_place_is_read_again(home):
    path = databases.opencode(home, SESSION, TURNS[:1])
    archive.run()
    with closing(connect(path)) as agent, agent:
        agent.execute(
            "UPDATE part SET data = json_set(data, '$.text', 'Longer.'), time_updated = 1"
            " WHERE data LIKE '%See this%'"
        )
    archive.run()
    sides = {bool(entry.variant): prose(entry)[-1][1] for entry in archive.entries()}
    assert sides == {False: "Longer.", True: TURNS[0].reply}


def test_a_damaged_row_costs_only_itself(home):
    path = databases.opencode(home, SESSION, TURNS)
    with closing(connect(path)) as agent, agent:
        agent.execute("UPDATE part SET data = '{\"type\": TORN' WHERE data LIKE '%See this%'")
        lone = '{"type":"text",\n"text":"cut \\ud83d"}'
        agent.execute("UPDATE part SET data = ? WHERE data LIKE '%<div>%'", [lone])
    assert [problem.code for problem in archive.run().problems] == ["line-unreadable"]
    [entry] = archive.entries()
    assert prose(entry) == [("user", "cut \ufffd"), *spoken(TURNS[1:])]
    assert b"TORN" in archive.native(entry)["rows.jsonl"]


def test_subagents_stay_with_their_parent_and_loops_lose_nothing(home):
    parents = {"root": None, "child": "root", "grandchild": "child", "orphan": "gone"}
    parents |= {"a": "b", "b": "a", "under": "a"}
    with closing(connect(databases.empty_opencode(home))) as agent, agent:
        for name, parent in parents.items():
            add_opencode_session(agent, name, TURNS[:1], parent_id=parent)
    archive.run()
    kept = {e.session.session_id: sorted(archive.native(e)) for e in archive.entries()}
    assert kept["root"] == ["rows.jsonl", "subagents/child.jsonl", "subagents/grandchild.jsonl"]
    assert kept["a"] == ["rows.jsonl", "subagents/b.jsonl", "subagents/under.jsonl"]
    assert kept["orphan"] == ["rows.jsonl"]


def test_opencode_summaries_and_both_generations_of_rows(home):
    with closing(connect(databases.opencode(home, SESSION, TURNS[:2]))) as agent, agent:
        agent.execute(
            "UPDATE message SET data = json_set(data, '$.summary', json('true'))"
            " WHERE id LIKE '%11'"
        )
        newer = [
            (TURNS[1].ms, "user", {"text": "continue"}),  # the same turn again
            (TURNS[2].ms, "user", {"text": "Later."}),
            (TURNS[2].ms, "synthetic", {"text": "HIDDEN"}),
            (
                TURNS[2].ms,
                "assistant",
                {
                    "content": [
                        {"type": "reasoning", "text": "HIDDEN"},
                        {"type": "text", "text": "Yes."},
                    ]
                },
            ),
        ]
        for seq, (ms, kind, data) in enumerate(newer):
            keys = {"session_id": SESSION, "seq": seq, "time_created": ms, "time_updated": ms}
            insert(agent, "session_message", id=f"n{seq}", type=kind, data=data, **keys)
    assert prose(only_session()) == [*spoken(TURNS)[:3], ("user", "Later."), ("assistant", "Yes.")]


def test_a_session_that_opencode_migrated_grows_as_the_same_one(home):
    databases.opencode_files(home, "1", TURNS[:1])
    archive.run()
    databases.opencode(home, "ses_1", TURNS)
    assert prose(only_session()) == spoken(TURNS)


def test_a_cursor_chat_is_taken_once_with_its_workspace_and_subagent(home):
    with closing(connect(databases.cursor_editor(home, SESSION, TURNS))) as agent, agent:
        add_cursor_chat(agent, OTHER, TURNS, subagentInfo={"parentComposerId": SESSION})
        add_cursor_chat(agent, "draft", [])
        insert(agent, "cursorDiskKV", key="composerData:null", value=None)
    workspace = databases.cursor_database(home, "workspaceStorage/1")
    with closing(connect(workspace)) as agent, agent:
        insert(
            agent,
            "ItemTable",
            key="composer.composerData",
            value={"allComposers": [{"composerId": SESSION}]},
        )
    home.write(workspace.with_name("workspace.json"), '{"folder": "file:///home/alice/my%20api"}')
    FORMATS["cursor"].write(home, SESSION, TURNS)
    entry = only_session()
    assert entry.session.directory == "/home/alice/my api"
    assert f"subagents/{OTHER}.jsonl" in archive.native(entry)


@pytest.mark.slow
def test_a_locked_editor_does_not_turn_its_transcripts_into_second_sides(home):
    path = databases.cursor_editor(home, SESSION, TURNS)
    FORMATS["cursor"].write(home, SESSION, TURNS)
    with closing(connect(path)) as agent:
        agent.execute("BEGIN EXCLUSIVE")
        assert [problem.code for problem in archive.run().problems] == ["source-locked"]
    assert "rows.jsonl" in archive.native(only_session())
