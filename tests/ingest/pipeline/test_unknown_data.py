"""Data that no reader accounts for is a warning of the capture and a finding of doctor."""

import json
import sqlite3
from contextlib import closing

import pytest

from cly.ingest.agents.registry import reader_for
from cly.ingest.pipeline import unknown_files
from cly.restore.doctor.archive import stores
from tests.ingest.agents import archive, databases
from tests.ingest.agents.archive import SESSION, TURNS
from tests.ingest.agents.formats import FORMATS

CHAT = '{"speaker": "user", "words": "Where did it go?"}\n'


def warnings():
    report = archive.run()
    assert not report.problems
    assert {warning.code for warning in report.warnings} <= {"data-unknown"}
    return [str(warning) for warning in report.warnings]


def findings():
    return [finding.message for finding in stores() if finding.status != "ok"]


@pytest.mark.parametrize("name", databases.ADD)
def test_a_new_table_counts_once_it_has_rows(home, name):
    path = FORMATS[name].write(home, SESSION, TURNS)
    with closing(databases.connect(path)) as database:
        database.execute('CREATE TABLE "thread ""v3" (id)')
        assert (warnings(), findings()) == ([], [])
        with database:
            database.execute('INSERT INTO "thread ""v3" VALUES (1)')
    for told in (warnings(), warnings(), findings()):
        assert [str(path) in each and 'thread "v3' in each for each in told] == [True]
    assert len(archive.entries()) == 1


@pytest.mark.parametrize(
    "name, path, content",
    [
        ("claude", ".claude/threads/2027/one.jsonl", CHAT),
        ("claude", ".claude/projects/-home-alice-code-api/one.ndjson", CHAT),
        ("codex", ".codex/sessions/2026/09/21/rollout-one.jsonl.gz", b"\x1f\x8b"),
        ("gemini", ".gemini/tmp/api/chats/chat-one.json", CHAT.encode("utf-16")),
        ("qwen", ".qwen/projects/-home-alice-code-api/threads/one.jsonl", CHAT),
        ("copilot", f".copilot/session-state/{SESSION}/events.v2.jsonl", CHAT),
        ("kimi", ".kimi-code/conversations/one.pb", b"\x08\x01"),
        ("pi", ".pi/agent/history/one.json", CHAT),
        ("opencode", ".local/share/opencode/threads/one.json", CHAT),
        ("cline", ".cline/data/sessions/other/other.messages.jsonl", CHAT),
        ("goose", ".local/share/goose/sessions/one.json", CHAT),
        ("vibe", ".vibe/logs/session/newer/one/log.jsonl", CHAT),
        ("openclaw", ".openclaw/agents/main/threads/one.jsonl", CHAT),
    ],
)
def test_a_new_file_that_looks_like_a_conversation(home, name, path, content):
    FORMATS[name].write(home, SESSION, TURNS)
    home.write(path, b"")
    assert warnings() == []
    file = home.write(path, content)
    for told in (warnings(), warnings(), findings()):
        assert [each.startswith(f"{file}: looks like a conversation") for each in told] == [True]
    file.unlink()
    assert (warnings(), findings()) == ([], [])


def test_a_new_database_counts_once_it_has_messages(home):
    FORMATS["claude"].write(home, SESSION, TURNS)
    with closing(sqlite3.connect(home / ".claude/state.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE flags (a); CREATE TABLE chat_messages (a);"
            "INSERT INTO flags VALUES (1)"
        )
        assert not home.json("document")["warnings"]
        database.execute("INSERT INTO chat_messages VALUES (1)")
        [warning] = home.json("document")["warnings"]
    assert warning["path"] == str(home / ".claude/state.db")


def test_settings_caches_and_backups_are_no_warning_and_are_not_read_again(home, monkeypatch):
    FORMATS["claude"].write(home, SESSION, TURNS)
    home.write(".claude/settings.json", '{"hooks": [{"type": "command"}]}')
    for name in ("history.jsonl", "plugins/a/chat.json", "x/node_modules/a.json", "a.jsonl.bak"):
        home.write(f".claude/{name}", CHAT)
    assert warnings() == []
    for name in ("_is_session", "_Walk._list"):
        monkeypatch.setattr(f"{unknown_files.__name__}.{name}", lambda *_: pytest.fail("read"))
    assert warnings() == []


@pytest.mark.parametrize(
    "name", ["claude", "codex", "qwen", "copilot", "pi", "omp", "kimi", "vibe_messages_log"]
)
@pytest.mark.parametrize(
    "fields, is_message",
    [
        ({"text": "Please use the other pool."}, True),
        ({"body": {"sender": "user", "parts": [{"text": "Yes"}]}}, True),
        ({"content": "ok", "note": "Not where a message would be.", "count": 3}, False),
    ],
)
def test_a_record_of_an_unknown_type(home, name, fields, is_message):
    path = FORMATS[name].write(home, SESSION, TURNS)
    archive.run()
    with path.open("a") as log:
        log.write(json.dumps({"type": "hologram"} | fields) + "\n")
    told = warnings()
    assert [str(path) in each and "'hologram'" in each for each in told] == [True] * is_message
    assert findings() == [f"{each}." for each in told]


def test_doctor_forgets_a_record_once_a_newer_reader_has_come(home, monkeypatch):
    path = FORMATS["pi"].write(home, SESSION, TURNS)
    path.write_text(path.read_text() + '{"type": "voice_message", "text": "Hello"}\n')
    assert "voice_message" in home.cly("document").out
    assert "voice_message" in home.cly("doctor", status=None).out
    monkeypatch.setattr(reader_for("pi"), "version", 99)
    assert findings() == []


HOLOGRAM = {"type": "hologram", "text": "Please use the other pool."}


@pytest.mark.parametrize(
    "name, record",
    [
        ("codex", {"type": "response_item", "payload": HOLOGRAM}),
        ("codex", {"type": "event_msg", "payload": HOLOGRAM}),
        ("codex", {"type": "event_msg", "payload": {"type": "item_completed", "item": HOLOGRAM}}),
        ("copilot", {"type": "assistant.hologram", "data": {"content": HOLOGRAM["text"]}}),
    ],
)
def test_an_unknown_type_within_a_known_one(home, name, record):
    with FORMATS[name].write(home, SESSION, TURNS).open("a") as log:
        log.write(json.dumps(record) + "\n")
    assert ["hologram'" in each for each in warnings()] == [True]


def test_aiders_prompts_outside_any_launch(home):
    path = FORMATS["aider"].write(home, SESSION, TURNS)
    history = path.read_bytes()
    path.write_bytes(b"#### Where did it go?  \n\nHere.\n" + history)
    for told in (warnings(), warnings(), findings()):
        assert [each.startswith(f"{path}: has prompts before") for each in told] == [True]
    path.write_bytes(b"My notes\n" + history)
    assert (warnings(), len(archive.entries())) == ([], 1)


def test_a_diary_under_another_suffix(home):
    for name in ("2026-10-06.md", "licence.txt", "2026-10-06.png"):
        home.write(f"diary/{name}", "A day.")
    unread = home.write("diary/2026-10-07.txt", "Another day.")
    report = home.json("document", "--agent", "generic-markdown", "--source", home / "diary")
    assert [(w["code"], w["path"]) for w in report["warnings"]] == [("data-unknown", str(unread))]
