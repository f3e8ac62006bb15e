"""What is prose in the rows of OpenCode, Crush and Goose, and in the journal of Mistral Vibe."""

import base64
import json
from contextlib import closing

from tests.ingest.agents import archive, databases, formats
from tests.ingest.agents.archive import OTHER, SESSION, TURNS, only_session, prose, spoken
from tests.ingest.agents.databases import connect, insert
from tests.ingest.agents.formats import FORMATS, text
from tests.rig.moving import fake_secret

REFUSED = "The user rejected permission to use this specific tool call"


def read(agent, *rows):
    lines = (json.dumps({"table": table, "row": row}) + "\n" for table, row in rows)
    messages, facts = archive.parse(agent, {"rows.jsonl": "".join(lines).encode()}, archive.lines)
    assert not facts.unknown_records
    return [(each.role, each.content) for each in messages]


def tool(name="bash", **state):
    return {"type": "tool", "tool": name, "state": state}


def test_opencode_keeps_images_and_the_words_typed_into_dialogs():
    questions = {"questions": [{"options": [{"label": "Five"}]}, {"options": []}]}
    parts = [
        text("May I?"),
        tool(error=f"{REFUSED}."),
        tool(error=f"{REFUSED} with the following feedback: Not in production."),
        tool(error={"type": "permission.rejected", "message": "Use the copy."}),
        tool(error={"type": "permission.rejected", "message": "Permission denied: shell"}),
        tool(error={"type": "permission.rejected", "message": "This non-interactive run cannot"}),
        tool("question", input=questions, metadata={"answers": [["Five"], ["Ask Bo."]]}),
    ]
    assert read(
        "opencode",
        ("message", {"id": "1", "data": {"role": "user"}}),
        ("part", {"data": {"type": "file", "mime": "image/png"}}),
        ("message", {"id": "2", "data": {"role": "assistant"}}),
        *[("part", {"data": part}) for part in parts],
    ) == [
        ("user", "[Image]"),
        ("assistant", "May I?"),
        ("user", "Not in production.\n\nUse the copy.\n\nAsk Bo."),
    ]


def test_opencode_2_reads_a_streaming_answer_and_no_attached_file():
    attached = '<file name="a">\n</file>\n</file>\n\n<file name="b">\nHIDDEN\n</file>'
    assert read(
        "opencode",
        ("session_v2", {}),
        ("session_message", {"type": "user", "data": {"text": f"Why?\n\n{attached}"}}),
        ("session_message", {"type": "assistant", "data": {"content": [text("Be")]}}),
        ("session_part", {"data": text("Because.")}),
        ("session_message", {"type": "system", "data": {"text": "HIDDEN"}}),
    ) == [("user", "Why?"), ("assistant", "Because.")]


def test_a_session_that_both_opencode_versions_continue_loses_nothing(home):
    path = databases.opencode_2(home, SESSION, TURNS[:2])
    with closing(connect(path)) as database, database:
        database.execute("ATTACH ? AS old", [str(databases.empty_opencode(home, "old.db"))])
        for table in ("session", "message", "part"):
            database.execute(f"CREATE TABLE {table} AS SELECT * FROM old.{table}")
        databases.add_opencode_session(database, SESSION, [TURNS[0], TURNS[2]])
    assert sorted(prose(only_session())) == sorted(spoken(TURNS))


def test_crush_leaves_out_summaries_and_keeps_a_subagent_with_its_parent(home):
    with closing(connect(databases.crush(home, SESSION, TURNS[:2]))) as database, database:
        database.execute("UPDATE messages SET is_summary_message = 1 WHERE id LIKE '%-1-2'")
        databases.add_crush_session(database, "m$$c", TURNS, parent_session_id=SESSION)
    entry = only_session()
    assert (prose(entry), entry.session.directory) == (spoken(TURNS)[:3], str(home / "code/api"))
    assert "subagents/m$$c.jsonl" in archive.native(entry)


def test_a_secret_in_a_file_attached_in_crush_is_redacted(home):
    encoded = base64.b64encode(f"KEY={fake_secret()}\n".encode()).decode()
    files = [{"MIMEType": "text/plain", "Data": encoded}, {"MIMEType": "image/png", "Data": "/w=="}]
    parts = json.dumps([{"type": "binary", "data": file} for file in files])
    with closing(connect(databases.crush(home, SESSION, TURNS[:1]))) as database, database:
        database.execute("UPDATE messages SET parts = ? WHERE role = 'user'", [parts])
    entry = only_session()
    rows = archive.native(entry)["rows.jsonl"].decode()
    assert "KEY=[REDACTED:" in rows and "/w==" in rows and encoded not in rows
    assert prose(entry)[0] == ("user", "[Image]")


def test_goose_joins_streamed_pieces_and_repeats_no_prompt_after_a_compaction():
    def row(role, words, **columns):
        return "messages", {"role": role, "content_json": [text(words)], **columns}

    hidden = {"metadata_json": {"userVisible": False}}
    assert read(
        "goose",
        row("user", "Why?"),
        row("assistant", "It ", message_id="a"),
        row("assistant", "leaks.", message_id="a"),
        row("user", "HIDDEN summary", **hidden),
        row("assistant", "HIDDEN continuation", **hidden),
        row("user", "Why?"),
        row("assistant", "Still.", message_id="b"),
    ) == [("user", "Why?"), ("assistant", "It leaks."), ("assistant", "Still.")]


def test_goose_sessions_with_one_id_on_two_machines_stay_apart(home, other_home):
    databases.goose(home, "20261007_1", TURNS[:1])
    theirs = databases.goose(other_home, "20261007_1", TURNS[1:], created_at="2026-10-07 09:00:00")
    archive.run()
    archive.run("goose", source=theirs)
    sessions = {entry.session.session_id: prose(entry) for entry in archive.entries()}
    assert sorted(sessions.values()) == [spoken(TURNS[:1]), spoken(TURNS[1:])]
    assert all(name.startswith("20261007_1-") for name in sessions)


def test_a_session_that_goose_migrated_grows_as_the_same_one(home):
    FORMATS["goose_file"].write(home, "20250301_101500", TURNS[:1])
    archive.run()
    path = databases.goose(home, "20250301_101500", TURNS)
    with closing(connect(path)) as database, database:
        insert(database, "sessions", id="empty", created_at=1, updated_at=1)
    assert prose(only_session()) == spoken(TURNS)


def test_vibe_takes_a_change_from_its_journal_and_names_a_damaged_line(home):
    [journal] = FORMATS["vibe"].write(home, SESSION, TURNS[:2]).parent.glob("journal/*")
    answers = [{"answer": "Five"}, {"answer": "Ask Bo.", "is_other": True}]
    asked = {"type": "effect", "id": "q", "state": {"output": {"answers": answers}}}
    changed = formats.vibe_entries(TURNS[0])[-1] | {"content": [text("Longer.")]}
    delta = [{"op": "replace_entry", "entry": changed}, {"op": "append_entry", "entry": asked}]
    record = json.dumps({"type": "projection_delta", "payload": {"delta": delta}})
    journal.write_text(f"{journal.read_text()}{record[:30]}\n{record}\n{record[:50]}")
    assert [problem.code for problem in archive.run().problems] == ["line-unreadable"]
    [entry] = archive.entries()
    first, _, *rest = spoken(TURNS[:2])
    assert prose(entry) == [first, ("assistant", "Longer."), *rest, ("user", "Ask Bo.")]


def test_a_newer_vibe_store_is_named_and_costs_nothing_else(home):
    FORMATS["vibe"].write(home, SESSION, TURNS)
    path = FORMATS["vibe"].write(home, OTHER, TURNS)
    path.write_text(path.read_text().replace("/v1", "/v2"))
    [problem] = archive.run().problems
    assert (problem.path, problem.code, len(archive.entries())) == (str(path), "needs-export", 1)
