"""Write one session's tree, and read its messages and native files page by page."""

from collections.abc import Iterator, Mapping

import msgspec

from cly.store.errors import MalformedState
from cly.store.git.objects import (
    BLOB,
    EMPTY_TREE,
    TREE,
    Node,
    Readable,
    Writable,
    look_up,
    read_tree,
    write_tree,
)
from cly.store.model import Entry, Message, Session
from cly.store.system.controls import escape_json_controls
from cly.store.tree.layout import (
    NATIVE,
    PROSE,
    README,
    SESSION_FILE,
    SESSIONS,
    safe_name,
    session_folder,
    session_key,
)
from cly.store.tree.pages import list_pages
from cly.store.tree.readme import render_readme

_MESSAGES = msgspec.json.Decoder(Message)


def write_session(
    objects: Writable, session: Session, prose: str, native: Mapping[str, str]
) -> Entry:
    """Store a session, given the tree of its prose and that of each native file by name."""
    description = msgspec.json.format(msgspec.json.encode(session, order="deterministic"))
    entries = {
        SESSION_FILE: Node(BLOB, objects.add(BLOB, escape_json_controls(description) + b"\n")),
        README: Node(BLOB, objects.add(BLOB, render_readme(objects, session, prose))),
    }
    if prose != EMPTY_TREE:
        entries[PROSE] = Node(TREE, prose)
    files = {safe_name(name): Node(TREE, oid) for name, oid in native.items() if oid != EMPTY_TREE}
    if files:
        entries[NATIVE] = Node(TREE, write_tree(objects, files))
    return Entry(session, session_folder(session), write_tree(objects, entries), prose)


def read_session(objects: Readable, tree: str, folder: str = "") -> Entry:
    entries = read_tree(objects, tree)
    try:
        session = msgspec.json.decode(objects.read(entries[SESSION_FILE].oid), type=Session)
    except (KeyError, ValueError, RecursionError) as error:
        raise MalformedState(f"{folder or tree} has no valid {SESSION_FILE}: {error}.") from None
    prose = entries.get(PROSE)
    return Entry(
        session, folder or session_folder(session), tree, prose.oid if prose else EMPTY_TREE
    )


def copies_in(objects: Readable, root: str, agent: str, session_id: str) -> list[Entry]:
    """Return every side of a session in any commit's tree, the main one first."""
    return find_copies(objects, root, session_key(agent, session_id))


def find_copies(objects: Readable, root: str, key: str) -> list[Entry]:
    """Return every side of the session whose key is `AGENT/ID` in safe names."""
    agent_folder, _, wanted = f"{SESSIONS}/{key}".rpartition("/")
    months = look_up(objects, root, agent_folder)
    copies = [
        read_session(objects, node.oid, f"{agent_folder}/{month}/{name}")
        for month, folder in read_tree(objects, months.oid if months else EMPTY_TREE).items()
        if wanted.encode() in objects.read(folder.oid)
        for name, node in read_tree(objects, folder.oid).items()
        if name.partition("~")[0] == wanted
    ]
    return sorted(copies, key=lambda copy: copy.variant)


def decode_page(page: bytes) -> list[Message]:
    try:
        return _MESSAGES.decode_lines(page)
    except (ValueError, RecursionError) as error:
        raise MalformedState(f"A prose page cannot be read: {error}.") from None


def read_messages(objects: Readable, entry: Entry) -> Iterator[Message]:
    for oid in list_pages(objects, entry.revision, ".jsonl"):
        yield from decode_page(objects.read(oid))


def native_trees(objects: Readable, entry: Entry) -> dict[str, str]:
    """Return the tree of each native file, by the file's name."""
    folder = look_up(objects, entry.tree, NATIVE)
    stored = read_tree(objects, folder.oid) if folder else {}
    empty = Node(TREE, EMPTY_TREE)
    return {file.name: stored.get(safe_name(file.name), empty).oid for file in entry.session.native}


def native_pages(objects: Readable, entry: Entry, name: str) -> list[str]:
    file = look_up(objects, entry.tree, f"{NATIVE}/{safe_name(name)}")
    return list_pages(objects, file.oid) if file else []


def read_native(objects: Readable, entry: Entry, name: str) -> Iterator[bytes]:
    """Yield a native file in pieces that end on line ends."""
    return map(objects.read, native_pages(objects, entry, name))
