"""Copy the tags and chosen titles into the catalog, so that listing reads no git object."""

import sqlite3

import msgspec
from msgspec.structs import replace

from cly.store.git.objects import EMPTY_TREE, Readable
from cly.store.model import Entry
from cly.store.tree.folders import key_of, subfolders
from cly.store.tree.labels import Labels, read_labels, tag_key
from cly.store.tree.layout import LABELS, session_key

SCHEMA = """
CREATE TABLE labels (session_key TEXT PRIMARY KEY, tree TEXT, labels BLOB);
CREATE TABLE tags (session_key TEXT, tag TEXT, name TEXT, PRIMARY KEY (session_key, tag));
"""
COLUMN = "(SELECT labels.labels FROM labels WHERE labels.session_key = sessions.session_key)"
_LABELS = msgspec.json.Decoder(Labels)


def labelled(entry: Entry, labels: Labels) -> Entry:
    """Return the entry as people see it: with its tags, and under its chosen title."""
    session = replace(entry.session, title=labels.title) if labels.title else entry.session
    return replace(entry, session=session, tags=labels.tags)


def with_column(entry: Entry, column: bytes | None) -> Entry:
    """Return the entry with the labels that `COLUMN` gave for it."""
    return labelled(entry, _LABELS.decode(column)) if column else entry


class LabelIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def apply(self, entry: Entry) -> Entry:
        """Return a stored entry with its tags and its chosen title."""
        return with_column(entry, self._column(key_of(entry.folder)))

    def chosen_title(self, agent: str, session_id: str) -> str:
        """Return the title that `cly rename` gave a session, or else an empty one."""
        column = self._column(session_key(agent, session_id))
        return (_LABELS.decode(column).title or "") if column else ""

    def _column(self, key: str) -> bytes | None:
        row = self._run("SELECT labels FROM labels WHERE session_key = ?", [key]).fetchone()
        return row[0] if row else None

    def tag_counts(self) -> dict[str, int]:
        """Return how many listed sessions have each tag, the most used first."""
        query = """SELECT min(name), count(*) FROM tags JOIN sessions USING (session_key)
            WHERE listed GROUP BY tag ORDER BY 2 DESC, tag"""
        return dict(self._run(query))

    def follow(self, objects: Readable, root: str) -> list[str]:
        """Bring the index to a root tree, and return the keys whose labels changed."""
        agents = subfolders(objects, subfolders(objects, root).get(LABELS, EMPTY_TREE))
        wanted = {
            f"{agent}/{name}": tree
            for agent, folder in agents.items()
            for name, tree in subfolders(objects, folder).items()
        }
        known = self._run("SELECT session_key, tree FROM labels")
        changed = sorted({key for key, _ in wanted.items() ^ set(known)})
        for key in changed:
            self._run("DELETE FROM labels WHERE session_key = ?", [key])
            self._run("DELETE FROM tags WHERE session_key = ?", [key])
            if key in wanted:
                labels = read_labels(objects, wanted[key])
                row = [key, wanted[key], msgspec.json.encode(labels)]
                self._run("INSERT INTO labels VALUES (?, ?, ?)", row)
                for name in labels.tags:
                    self._run("INSERT INTO tags VALUES (?, ?, ?)", [key, tag_key(name), name])
        return changed
