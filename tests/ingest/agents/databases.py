"""Writers of OpenCode's and Cursor's stores; see `formats`. Each database also holds a login."""

import json
import shutil
import sqlite3
from contextlib import closing

from cly.ingest.layout import editor_data
from tests.rig.home import SAMPLES

OPENCODE = ".local/share/opencode/opencode.db"
LOGIN = "LOGIN-OF-ALICE"


def editor(home, name):
    return editor_data(home.env, name)


def connect(path):
    database = sqlite3.connect(path)
    database.execute("PRAGMA synchronous = OFF")
    return database


def insert(database, table, **row):
    values = [json.dumps(v, ensure_ascii=False) if isinstance(v, dict) else v for v in row.values()]
    marks = ",".join("?" * len(row))
    database.execute(f"INSERT OR REPLACE INTO {table} ({','.join(row)}) VALUES ({marks})", values)


def empty_opencode(home):
    """The tables that the real OpenCode made."""
    path = home / OPENCODE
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
