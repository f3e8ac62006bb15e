"""Keep ready what one session did in all, so that showing it costs the same at any length."""

import sqlite3

from msgspec import Struct

_MOST_LISTED = 200


class Subagent(Struct, frozen=True):
    name: str  # of its native file
    title: str
    started: str | None


class Overview(Struct, frozen=True):
    calls: int = 0
    tokens: int = 0
    files: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    subagents: tuple[Subagent, ...] = ()


def compute_overview(connection: sqlite3.Connection, session: int) -> Overview:
    def column(query: str) -> list[str]:
        return [value for (value,) in connection.execute(query, [session])]

    own = "file IN (SELECT id FROM files WHERE session = ?)"
    requests = f"SELECT max(total) AS total FROM usage WHERE {own} GROUP BY key"
    subagents = """SELECT name, coalesce(title, name), started FROM files
        WHERE session = ? AND part = 'subagent' ORDER BY started, name"""
    commits = column(f"SELECT sha FROM commits WHERE {own} ORDER BY file, page")
    return Overview(
        int(column(f"SELECT count(*) FROM calls WHERE {own}")[0]),
        int(column(f"SELECT total(total) FROM ({requests})")[0]),
        (*column(f"SELECT DISTINCT path FROM made_edits WHERE {own} ORDER BY 1")[:_MOST_LISTED],),
        (*{sha[:7]: sha for sha in commits}.values(),)[:_MOST_LISTED],
        tuple(Subagent(*row) for row in connection.execute(subagents, [session])),
    )
