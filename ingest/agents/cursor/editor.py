"""The chats of Cursor's editor: the keys of one chat in `state.vscdb`, which also holds logins."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from cly.ingest import database, layout, tables
from cly.ingest.parsing import decode_document
from cly.ingest.reader import Source
from cly.ingest.scan import Scan
from cly.store.errors import ClyError

if TYPE_CHECKING:
    from sqlite3 import Connection

_TABLE = "cursorDiskKV"
_IN_RANGE = "key >= :prefix || ':' AND key < :prefix || ';'"
_IS_BUBBLE = _IN_RANGE.replace(":prefix", "'bubbleId'")
_CHAT_OF_BUBBLE = "substr(key, 10, instr(substr(key, 10), ':') - 1)"
_OLD_CHATS = "workbench.panel.aichat.view.aichat.chatdata"
_PANES = "workbench.panel.composerChatViewPane*"
_PANE_VIEW = r'"workbench\.panel\.aichat\.view\.([\w-]+)"'
_KNOWN_TABLES = "ItemTable cursorDiskKV composerHeaders"
_ROW_BYTES = 5000  # for planning only


class _Header(Struct, rename="camel", gc=False):
    bubble_id: str = ""


class _Subagent(Struct, rename="camel"):
    parent_composer_id: str | None = None


class _Outline(Struct, rename="camel"):
    full_conversation_headers_only: list[_Header] | None = None
    conversation: list[_Header] | None = None
    subagent_info: _Subagent | None = None


class _Chat(Struct, array_like=True):
    id: str
    parent: str | None
    stamp: str
    size: int


class _Reference(Struct, rename="camel"):
    composer_id: str = ""


class _References(Struct, rename="camel"):
    all_composers: list[_Reference] = []
    selected_composer_ids: list[str] = []


class _Workspace(Struct):
    folder: str = ""


def discover(scan: Scan, store: str, path: str) -> Iterator[Source]:
    """Yield the chats, each related to its directory and then to its subagents' ids."""
    found = database.listing(scan, path, list[_Chat], _list_chats, _KNOWN_TABLES)
    chats, modified = {chat.id: chat for chat in found}, database.modified(path)
    directories = _directories(scan, os.path.join(layout.parent(path, 2), "workspaceStorage"))
    for family in layout.families({chat.id: chat.parent for chat in found}):
        directory = directories.get(family[0], "")
        version = " ".join([directory, *[chats[member].stamp for member in family]])
        size = sum([chats[member].size for member in family])
        yield Source(family[0], store, path, version, size, modified, (directory, *family[1:]))


def native(path: str, chat_id: str) -> Iterator[bytes]:
    """Yield the chat's own row, then its bubbles in the order of the conversation."""
    return database.json_lines(
        (_TABLE, {"key": key, "value": database.embedded(value)})
        for key, value in _rows(path, chat_id)
    )


def _rows(path: str, chat_id: str) -> Iterator[tuple[str, bytes | None]]:
    with database.snapshot(path) as connection:
        key = f"composerData:{chat_id}"
        chat = _value(connection, _TABLE, key)
        if chat is None:
            raise ClyError(f"chat {chat_id} vanished from the database", code="source-unreadable")
        yield key, chat
        prefix = f"bubbleId:{chat_id}"
        query = f"SELECT key FROM {_TABLE} WHERE {_IN_RANGE} ORDER BY rowid"
        stored = dict.fromkeys(key for (key,) in connection.execute(query, {"prefix": prefix}))
        headers = _outline(chat).full_conversation_headers_only or ()
        listed = dict.fromkeys(f"{prefix}:{header.bubble_id}" for header in headers)
        # Bubbles of a branch that was edited away are no longer listed; they come last.
        for key in listed | stored:
            if key in stored:
                yield key, _value(connection, _TABLE, key)


def _value(connection: "Connection", table: str, key: str) -> bytes | None:
    query = f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?"
    row = connection.execute(query, [key]).fetchone()
    return row[0] if row else None


def _outline(value: bytes | None) -> _Outline:
    try:
        return decode_document(value or b"{}", _Outline)
    except ClyError:
        return _Outline(conversation=[_Header()])  # Kept, so that the capture reports it.


def _list_chats(connection: "Connection") -> list[_Chat]:
    database.require(connection, _TABLE, "key", "value")
    # Writing a key replaces its row, so row numbers show a change without reading any bubble.
    totals = connection.execute(
        f"SELECT {_CHAT_OF_BUBBLE}, count(*), sum(rowid) FROM {_TABLE}"
        f" WHERE {_IS_BUBBLE} GROUP BY 1"
    )
    bubbles = {chat_id: (count, rows) for chat_id, count, rows in totals}
    checksums = tables.checksums(connection, _TABLE, _CHAT_OF_BUBBLE, _IS_BUBBLE)
    query = f"SELECT key, CAST(value AS BLOB) FROM {_TABLE} WHERE {_IN_RANGE} AND value NOTNULL"
    chats = []
    for key, value in connection.execute(query, {"prefix": "composerData"}):
        chat_id, outline = key.partition(":")[2], _outline(value)
        count, rows = bubbles.get(chat_id, (0, 0))
        if count or outline.conversation:
            parent = outline.subagent_info.parent_composer_id if outline.subagent_info else None
            version = f"{zlib.crc32(value)}:{count}:{rows}:{checksums.get(chat_id)}"
            chats.append(_Chat(chat_id, parent, version, len(value) + count * _ROW_BYTES))
    return chats


def _directories(scan: Scan, workspaces: str) -> dict[str, str]:
    """Return each chat's folder. Before Cursor 3.12, only a workspace's database tells it."""
    directories = {}
    for path, _ in layout.below(scan, workspaces, "*", "state.vscdb"):
        chat_ids = database.listing(scan, path, list[str], _list_references)
        if _OLD_CHATS in chat_ids:
            scan.needs_export(path, "it holds chat tabs from before Cursor's composer")
        if chat_ids:
            about = layout.lookup(
                scan, os.path.join(layout.parent(path), "workspace.json"), _Workspace
            )
            directories.update(dict.fromkeys(chat_ids, layout.local_path(about.folder)))
    return directories


def _list_references(connection: "Connection") -> list[str]:
    if not database.columns(connection, "ItemTable"):
        return []
    old = _value(connection, "ItemTable", _OLD_CHATS) or b""
    found = [_OLD_CHATS] if b'"text"' in old else []
    with suppress(ClyError):
        value = _value(connection, "ItemTable", "composer.composerData")
        references = decode_document(value or b"{}", _References)
        found += references.selected_composer_ids
        found += [each.composer_id for each in references.all_composers]
    # In Cursor 3.0 to 3.11, a chat whose tab was closed is named only by the state of its pane.
    panes = "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key GLOB ? AND value NOTNULL"
    for (state,) in connection.execute(panes, [_PANES]):
        found += re.findall(_PANE_VIEW, state)
    return found
