"""Writers of the stores that are databases; see `formats`. Most of them also hold a login."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

from cly.ingest.agents.places import application_data
from tests.rig.home import SAMPLES

OPENCODE = ".local/share/opencode/opencode.db"
DIRECTORY = "/home/alice/code/api"
LOGIN = "LOGIN-OF-ALICE"


def editor(home, name):
    return application_data(home.env) / name / "User"


def connect(path):
    database = sqlite3.connect(path)
    database.execute("PRAGMA synchronous = OFF")
    return database


def insert(database, table, **row):
    values = [
        json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list) else v for v in row.values()
    ]
    marks = ",".join("?" * len(row))
    database.execute(f"INSERT OR REPLACE INTO {table} ({','.join(row)}) VALUES ({marks})", values)


def empty_opencode(home, place=OPENCODE):
    """The tables that the real OpenCode made."""
    path = home / place
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLES / "opencode/home" / OPENCODE, path)
        with closing(connect(path)) as database, database:
            for table in ("part", "message", "session", "event"):
                database.execute(f"DELETE FROM {table}")
            times = {"time_created": 1, "time_updated": 1}
            insert(database, "credential", id="c", label="Alice", value=LOGIN, **times)
        with closing(connect(path)) as database:
            database.executescript(
                "PRAGMA journal_mode = DELETE; PRAGMA page_size = 4096; VACUUM;"
                "PRAGMA journal_mode = WAL"
            )
    return path


def opencode_messages(session, turns):
    """(turn, id, message, parts by id)"""
    for t in turns:
        asked = [
            {"type": "text", "text": t.prompt},
            {"type": "text", "text": "HIDDEN", "synthetic": True},
        ]
        answered = [
            {"type": "reasoning", "text": "HIDDEN reasoning"},
            {"type": "tool", "state": {"output": t.output}},
            {"type": "text", "text": t.reply},
        ]
        for place, (role, parts) in enumerate([("user", asked), ("assistant", answered)]):
            name = f"{session}_{t.number:06}{place}"
            by_id = {f"prt_{name}{n}": part for n, part in enumerate(parts)}
            yield t, f"msg_{name}", {"role": role, "time": {"created": t.ms}}, by_id


def add_opencode_session(database, session, turns, **columns):
    start = {"time_created": 1_790_000_000_000, "time_updated": 1_790_000_000_000}
    fixed = {"project_id": "p", "slug": "s", "version": "1", "directory": "/home/alice/code/api"}
    insert(database, "session", id=session, **{"title": "Pool", **fixed, **start, **columns})
    for turn, message_id, message, parts in opencode_messages(session, turns):
        keys = {"session_id": session, "time_created": turn.ms, "time_updated": turn.ms}
        insert(database, "message", id=message_id, data=message, **keys)
        for part_id, part in parts.items():
            insert(database, "part", id=part_id, message_id=message_id, data=part, **keys)


def opencode(home, session, turns):
    with closing(connect(empty_opencode(home))) as database, database:
        add_opencode_session(database, session, turns)
    return home / OPENCODE


def kilo(home, session, turns):
    path = empty_opencode(home, ".local/share/kilo/kilo.db")
    with closing(connect(path)) as database, database:
        add_opencode_session(database, session, turns)
    return path


@contextmanager
def emptied_sample(home, sample, place):
    """A transaction on the tables that a real agent made."""
    path = home / place
    is_new = not path.exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(connect(path)) as database, database:
        if is_new:
            recorded = (SAMPLES / sample / "home" / place).as_uri()
            with closing(sqlite3.connect(f"{recorded}?immutable=1", uri=True)) as old:
                schema = "SELECT sql FROM sqlite_master WHERE type != 'trigger' AND sql NOTNULL"
                for (statement,) in old.execute(f"{schema} AND name NOT LIKE 'sqlite_%'"):
                    database.execute(statement)
        yield database


def add_opencode_2_session(database, session, turns, **columns):
    start = {"time_created": 1_790_000_000_000, "time_updated": 1_790_000_000_000}
    fixed = {"project_id": "p", "slug": "s", "version": "2", "directory": DIRECTORY}
    insert(database, "session_v2", id=session, **{"title": "Pool", **fixed, **start, **columns})
    for seq, (turn, name, message, parts) in enumerate(opencode_messages(session, turns)):
        keys = {"session_id": session, "time_created": turn.ms, "time_updated": turn.ms}
        role = message["role"]
        data = {"text": turn.prompt} if role == "user" else {"content": [*parts.values()]}
        insert(database, "session_message", id=name, type=role, seq=seq, data=data, **keys)


def opencode_2(home, session, turns):
    place = ".local/share/opencode/opencode-2.db"
    with emptied_sample(home, "opencode_2", place) as database:
        insert(
            database, "credential", id="c", label="A", value=LOGIN, time_created=1, time_updated=1
        )
        add_opencode_2_session(database, session, turns)
    return home / place


def add_crush_session(database, session, turns, **columns):
    start = {"created_at": 1_790_000_000, "updated_at": 1_790_000_000}
    insert(database, "sessions", id=session, title="Pool", **start, **columns)
    for t in turns:
        for place, (role, parts) in enumerate(
            [
                ("user", {"text": {"text": t.prompt}}),
                ("tool", {"tool_result": {"content": t.output}}),
                ("assistant", {"reasoning": {"thinking": "HIDDEN"}, "text": {"text": t.reply}}),
            ]
        ):
            keys = {"id": f"{session}-{t.number}-{place}", "session_id": session, "role": role}
            listed = [{"type": kind, "data": data} for kind, data in parts.items()]
            insert(database, "messages", parts=listed, **keys, **dict.fromkeys(start, t.ms // 1000))


def crush(home, session, turns):
    place = "code/api/.crush/crush.db"
    with emptied_sample(home, "crush", place) as database:
        add_crush_session(database, session, turns)
    project = {"path": str(home / "code/api"), "data_dir": str((home / place).parent)}
    home.write(".local/share/crush/projects.json", json.dumps({"projects": [project]}))
    return home / place


GOOSE_SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, name, session_type, working_dir,
    created_at, updated_at, extension_data, parent_session_id, accumulated_input_tokens,
    accumulated_output_tokens);
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, message_id, session_id,
    role, content_json, created_timestamp, metadata_json);
CREATE INDEX IF NOT EXISTS by_session ON messages (session_id);
CREATE TABLE IF NOT EXISTS usage_ledger (id INTEGER PRIMARY KEY, session_id, created_timestamp,
    model, input_tokens, output_tokens, cache_read_tokens);
"""


def goose_messages(turns):
    """(turn, role, content, metadata)"""
    for t in turns:
        result = {"status": "success", "value": {"content": [{"type": "text", "text": t.output}]}}
        yield t, "user", [{"type": "text", "text": t.prompt}], {"userVisible": True}
        yield t, "user", [{"type": "text", "text": "HIDDEN summary"}], {"userVisible": False}
        yield t, "user", [{"type": "toolResponse", "id": "c", "toolResult": result}], {}
        thought = {"type": "thinking", "thinking": "HIDDEN"}
        yield t, "assistant", [thought, {"type": "text", "text": t.reply}], {}


def add_goose_message(database, session, role, content, seconds=1_790_000_000, **columns):
    said = {"role": role, "content_json": content, "created_timestamp": seconds}
    insert(database, "messages", session_id=session, **said, **columns)


def add_goose_session(database, session, turns, **columns):
    times = dict.fromkeys(["created_at", "updated_at"], "2026-09-21 14:13:20")
    fixed = {"working_dir": DIRECTORY, "extension_data": {"envs": {"KEY": LOGIN}}}
    insert(database, "sessions", id=session, **{"name": "Pool", **fixed, **times, **columns})
    known = database.execute("SELECT id FROM messages WHERE session_id = ? ORDER BY id", [session])
    ids = (number for (number,) in known.fetchall())
    for turn, role, content, metadata in goose_messages(turns):
        columns = {"id": next(ids, None), "metadata_json": metadata}
        add_goose_message(database, session, role, content, turn.ms // 1000, **columns)


def goose(home, session, turns, **columns):
    path = home / ".local/share/goose/sessions/sessions.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(connect(path)) as database, database:
        database.executescript(GOOSE_SCHEMA)
        add_goose_session(database, session, turns, **columns)
    return path


def pi_entries(session, turns):
    """The entries of pi and of its relatives."""
    thought = {"type": "thinking", "thinking": "HIDDEN reasoning"}
    return [{"type": "session", "id": session, "timestamp": turns[0].time, "cwd": DIRECTORY}] + [
        {"type": "message", "id": f"{role}{t.number}", "timestamp": t.time}
        | {"message": {"role": role, "content": [*before, {"type": "text", "text": said}]}}
        for t in turns
        for role, before, said in (
            ("user", [], t.prompt),
            ("toolResult", [], t.output),
            ("assistant", [thought], t.reply),
        )
    ]


def add_openclaw_session(database, session, turns, **columns):
    times = {"created_at": turns[0].ms, "updated_at": turns[-1].ms}
    keys = {"session_id": session, "session_key": f"agent:main:{session}"}
    insert(database, "session_windows", **keys, **times, **columns)
    for seq, entry in enumerate(pi_entries(session, turns)):
        event = {"seq": seq, "event_json": entry, "created_at": turns[0].ms}
        insert(database, "transcript_events", session_id=session, **event)


def openclaw(home, session, turns, **columns):
    place = ".openclaw/agents/main/agent/openclaw-agent.sqlite"
    with emptied_sample(home, "openclaw", place) as database:
        insert(database, "auth_profile_store", store_key="a", store_json=LOGIN, updated_at=1)
        add_openclaw_session(database, session, turns, **columns)
    return home / place


def opencode_files(home, session, turns):
    def write(path, value):
        text = json.dumps(value, ensure_ascii=False, indent=2)
        return home.write(f".local/share/opencode/storage/{path}.json", text)

    session = f"ses_{session}"
    write(f"session/p/{session}", {"id": session, "directory": "/home/alice/code/api"})
    for _, message_id, message, parts in opencode_messages(session, turns):
        write(f"message/{session}/{message_id}", message)
        written = [write(f"part/{message_id}/{name}", part) for name, part in parts.items()]
    return written[-1]


def cursor_database(home, folder="globalStorage"):
    path = editor(home, "Cursor") / folder / "state.vscdb"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(connect(path)) as database, database:
        for table in ("ItemTable", "cursorDiskKV"):
            columns = "key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB"
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        insert(database, "ItemTable", key="cursorAuth/accessToken", value=LOGIN)
    return path


def add_cursor_chat(database, session, turns, **fields):
    bubbles = {
        f"{kind}{t.number}": bubble | {"createdAt": t.time}
        for t in turns
        for kind, bubble in (
            ("z", {"type": 1, "text": t.prompt}),
            ("y", {"type": 2, "text": "", "thinking": {"text": "HIDDEN reasoning"}}),
            ("x", {"type": 2, "text": "", "toolFormerData": {"result": t.output}}),
            ("w", {"type": 2, "text": t.reply}),
        )
    }
    headers = [{"bubbleId": name} for name in bubbles]
    chat = {"composerId": session, "fullConversationHeadersOnly": headers, **fields}
    insert(database, "cursorDiskKV", key=f"composerData:{session}", value=chat)
    for name in sorted(bubbles):
        insert(database, "cursorDiskKV", key=f"bubbleId:{session}:{name}", value=bubbles[name])


def cursor_editor(home, session, turns):
    path = cursor_database(home)
    with closing(connect(path)) as database, database:
        add_cursor_chat(database, session, turns)
    return path


# By format, what adds a session to a database that is open.
ADD = {
    "opencode": add_opencode_session,
    "opencode_2": add_opencode_2_session,
    "crush": add_crush_session,
    "goose": add_goose_session,
    "openclaw": add_openclaw_session,
    "cursor_editor": add_cursor_chat,
}
