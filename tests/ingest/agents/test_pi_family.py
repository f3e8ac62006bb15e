"""What is prose in the sessions of pi, Oh My Pi and OpenClaw."""

import json
from contextlib import closing

import pytest
import zstandard

from tests.ingest.agents import archive, databases, formats
from tests.ingest.agents.archive import OTHER, SESSION, TURNS, only_session, prose, spoken
from tests.ingest.agents.formats import FORMATS, text


def message(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def read(agent, *entries):
    data = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
    messages, facts = archive.parse(agent, {"session.jsonl": data})
    assert not facts.unknown_records
    return [(each.role, each.content) for each in messages], facts


@pytest.mark.parametrize("agent", ["pi", "omp", "openclaw"])
def test_a_pasted_image_leaves_a_marker(agent):
    image = {"type": "image", "data": "AAAA"}
    said, _ = read(agent, message("user", [image]), message("user", [text("And this?"), image]))
    assert said == [("user", "[Image]"), ("user", "And this?\n\n[Image]")]


def test_oh_my_pi_keeps_only_what_a_person_typed():
    skill = {"customType": "skill-prompt", "attribution": "user", "content": "HIDDEN"}
    answers = {"results": [{"selectedOptions": ["Five"]}, {"customInput": "Ask Bo."}]}
    said, facts = read(
        "omp",
        {"type": "title", "title": ""},
        {"type": "session", "title": "First"},
        {"type": "custom_message", "details": {"name": "review", "args": "db.py"}} | skill,
        message("user", "HIDDEN", synthetic=True),
        message("user", "HIDDEN", attribution="agent"),
        message("developer", "HIDDEN"),
        message("toolResult", "HIDDEN", toolName="ask", details=answers),
        {"type": "title_change", "title": "Second"},
    )
    assert (said, facts.title) == ([("user", "/skill:review db.py"), ("user", "Ask Bo.")], "Second")


def test_oh_my_pi_keeps_a_subagent_with_its_parent(home):
    path = FORMATS["omp"].write(home, SESSION, TURNS)
    formats.log(home, path.with_suffix("") / "0-Scout.jsonl", databases.pi_entries(OTHER, TURNS))
    assert "subagents/0-Scout.jsonl" in archive.native(only_session())


@pytest.mark.parametrize(
    "recorded, typed",
    [
        ("[Sat 2026-10-03 10:07 UTC] Hello", "Hello"),
        ("[Telegram Al id:1 2026-10-03T10:07Z] Hello\n[message_id: 7]", "Hello"),
        ("System: [2026-10-03 10:07] Exec ended\n\n[Sat 2026-10-03 10:07 UTC] Hello", "Hello"),
        ('Sender (untrusted metadata):\n```json\n{"id": 1}\n```\n\nHello', "Hello"),
        (
            "Sender: ⟦openclaw:ctx⟧\n```json\n{}\n```\n\nHello\n\nContext: ⟦openclaw:ctx⟧\nA",
            "Hello",
        ),
        ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nA\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>", None),
        ("[OpenClaw heartbeat poll]", None),
        ("[cron:7 Report] Write the report", None),
        ("[todo] It is untrusted:\n```json\n{}\n```", "[todo] It is untrusted:\n```json\n{}\n```"),
    ],
)
def test_openclaw_gives_a_prompt_as_it_was_typed(recorded, typed):
    assert read("openclaw", message("user", recorded))[0] == ([("user", typed)] if typed else [])


def test_openclaw_says_an_answer_once_and_no_silent_one():
    said, facts = read(
        "openclaw",
        message("user", "HIDDEN", provenance={"kind": "inter_session"}),
        message("assistant", "[[reply_to_current]] Five.", model="large"),
        message("assistant", "Five.", model="delivery-mirror"),
        message("assistant", "NO_REPLY", model="large"),
        message("assistant", "Sent by a tool.", model="delivery-mirror"),
    )
    assert (said, facts.model) == (
        [("assistant", "Five."), ("assistant", "Sent by a tool.")],
        "large",
    )


def test_an_openclaw_session_stays_one_wherever_it_moves(home):
    file = FORMATS["openclaw_file"].write(home, SESSION, TURNS[:1])
    archive.run()
    packed = file.with_name(f"{file.name}.deleted.2026-10-03T10-07-00.000Z.zst")
    packed.write_bytes(
        zstandard.compress(FORMATS["openclaw_file"].write(home, SESSION, TURNS[:2]).read_bytes())
    )
    file.rename(file.with_name(f"{SESSION}.trajectory.jsonl"))
    assert prose(only_session()) == spoken(TURNS[:2])

    with closing(databases.connect(databases.openclaw(home, SESSION, TURNS))) as database, database:
        database.create_function("pack", 1, lambda event: zstandard.compress(event.encode()))
        database.execute("PRAGMA ignore_check_constraints = ON")
        database.execute(
            "UPDATE transcript_events SET event_zstd = pack(event_json), event_json = NULL"
        )
    assert prose(only_session()) == spoken(TURNS)


def test_openclaw_reads_cold_storage_and_keeps_a_subagent_with_its_parent(home):
    databases.openclaw(home, OTHER, TURNS[:1], spawned_by=f"agent:main:{SESSION}")
    path = databases.openclaw(home, SESSION, TURNS)
    events = [json.dumps(entry) for entry in databases.pi_entries(SESSION, TURNS)]
    lines = "".join(json.dumps({"kind": "event", "row": {"event_json": e}}) + "\n" for e in events)
    home.write(
        ".openclaw/agents/main/sessions/cold/a.jsonl.zst", zstandard.compress(lines.encode())
    )
    with closing(databases.connect(path)) as database, database:
        database.execute("DELETE FROM transcript_events WHERE session_id = ?", [SESSION])
        cold = dict.fromkeys(
            ["event_count", "raw_bytes", "archive_bytes", "last_seq", "archived_at"], 9
        )
        cold |= {"generation": "g", "archive_name": "a.jsonl.zst", "archive_sha256": "0" * 64}
        databases.insert(
            database, "session_transcript_cold_archives", session_id=SESSION, storage="file", **cold
        )
    entry = only_session()
    assert prose(entry) == spoken(TURNS)
    assert f"subagents/{OTHER}.jsonl" in archive.native(entry)
