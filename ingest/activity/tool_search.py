"""Search in tool calls and their output. The index is built only when it is first asked for."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest

import msgspec
from msgspec.structs import replace

from cly.ingest.activity import native
from cly.ingest.activity.extractor import Call, Result
from cly.ingest.activity.index import STEP_SECONDS, TURN_SECONDS, Activity
from cly.ingest.activity.wording import arguments_text, without_terminal_codes
from cly.ingest.pipeline.quarantine import is_suspicious
from cly.store.caches.connection import writing
from cly.store.caches.query import Term, all_of, any_of, index_form, key_terms, parse_query
from cly.store.filters import Filter
from cly.store.ranking.forms import with_forms
from cly.store.ranking.snippets import snippet
from cly.store.search import Hit, Results, room_for_nearest
from cly.store.system.progress import Progress, no_progress

_STEP_BITS = 20
_INDEXED_LETTERS = 1_000_000
_HITS_PER_SESSION = 3
_CANDIDATES_PER_HIT = 10
_TOLERATED_STALE_PAGES = 1000
_PAGES = "pages JOIN files ON files.id = pages.file"


def update_words(
    activity: Activity, progress: Progress = no_progress, seconds: float = math.inf
) -> bool:
    """Index the pages that `activity` knows; tell whether that is complete."""
    connection, deadline = activity.connection, time.monotonic() + seconds
    head = activity.library.catalog.note("head")
    if activity.is_noted("words", head):
        return True
    _forget_if_mostly_stale(activity)
    query = f"""SELECT oid, agent, name, part FROM {_PAGES}
        WHERE part != 'prose' AND oid NOT IN (SELECT oid FROM worded) ORDER BY file, page"""
    waiting = connection.execute(query).fetchall()[::-1]
    total = len(waiting) + connection.execute("SELECT count(*) FROM worded").fetchone()[0]
    while waiting:
        with writing(connection):
            pause = time.monotonic() + STEP_SECONDS
            while waiting and time.monotonic() < pause:
                _add_page(activity, *waiting.pop())
        progress(total - len(waiting), total)
        if waiting and time.monotonic() >= deadline:
            return False
        time.sleep(TURN_SECONDS if waiting else 0)
    with writing(connection):
        if activity.is_noted("head", head):
            connection.execute("REPLACE INTO meta VALUES ('words', ?)", [head])
    return True


def with_tools(
    prose: Results, activity: Activity, words: str, which: Filter, limit: int
) -> Results:
    """Add hits in tools to those in prose, by turns: two indexes' scores cannot be compared."""
    terms = with_forms(activity.connection, key_terms(parse_query(words)))
    seen: set[tuple[str, str]] = set()
    tiers = []
    for is_exact, match in ((True, all_of(terms)), (False, any_of(terms))):
        is_needed = terms and (is_exact or match != all_of(terms))
        found = _hits(activity, terms, match, which, limit, seen) if is_needed else ()
        tools = [replace(hit, exact=is_exact) for hit in islice(found, limit)]
        in_prose = (hit for hit in prose.hits if hit.exact == is_exact)
        tiers.append([hit for pair in zip_longest(in_prose, tools) for hit in pair if hit])
    exact, nearest = tiers
    room = room_for_nearest(limit, len(exact), len(nearest))
    hits = exact[: limit - room] + nearest[:room]
    return replace(prose, hits=hits, exact=hits[0].exact if hits else prose.exact)


def _text(step: Call | Result) -> str:
    text = f"{step.name} {arguments_text(step)}" if isinstance(step, Call) else step.text
    return without_terminal_codes(text[:_INDEXED_LETTERS])


def _add_page(activity: Activity, oid: str, agent: str, name: str, part: str) -> None:
    added = activity.connection.execute("INSERT OR IGNORE INTO worded (oid) VALUES (?)", [oid])
    if added.rowcount and added.lastrowid:
        steps = native.steps_of(activity.library.objects, agent, name, part, oid)
        numbered = enumerate(steps[: 1 << _STEP_BITS], added.lastrowid << _STEP_BITS)
        rows = [(row, index_form(_text(step))) for row, step in numbered]
        activity.connection.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", rows)


def _forget_if_mostly_stale(activity: Activity) -> None:
    """Empty the word index once most of its pages are stale.

    The index keeps no text, so single pages cannot be taken out; they only stop matching.
    """
    run = activity.connection.execute
    query = "SELECT count(*), total(oid NOT IN (SELECT oid FROM pages)) FROM worded"
    pages, stale = run(query).fetchone()
    if stale > max(pages / 2, _TOLERATED_STALE_PAGES):
        with writing(activity.connection):
            run("INSERT INTO words (words) VALUES ('delete-all')")
            run("DELETE FROM worded")


def _hits(
    activity: Activity,
    terms: list[Term],
    match: str,
    which: Filter,
    limit: int,
    found: set[tuple[str, str]],
) -> Iterator[Hit]:
    """Yield a hit for each matching call that is not in `found`, and add it there."""
    run, catalog = activity.connection.execute, activity.library.catalog
    folders = msgspec.json.encode(list(catalog.trees(which))).decode()
    owners = f"""worded CROSS JOIN {_PAGES} CROSS JOIN sessions ON sessions.id = session
        WHERE pages.oid = worded.oid AND +folder IN (SELECT value FROM json_each(:folders))"""
    query = f"""
        WITH best AS MATERIALIZED (
            SELECT rowid AS row, bm25(words) AS score FROM words WHERE words MATCH :match
            AND rowid >> {_STEP_BITS} IN (SELECT worded.id FROM {owners})
            ORDER BY score, row DESC LIMIT :limit)
        SELECT folder, session, file, page, row, pages.oid, agent, name, part
        FROM best CROSS JOIN {owners} AND worded.id = row >> {_STEP_BITS}
        ORDER BY score, row DESC"""
    values = {"match": match, "folders": folders, "limit": limit * _CANDIDATES_PER_HIT}
    seen, ranked = Counter[str](), []
    for candidate in run(query, values).fetchall():
        seen[candidate[0]] += 1
        ranked.append((seen[candidate[0]] > _HITS_PER_SESSION, candidate))
    for _, candidate in sorted(ranked, key=lambda pair: pair[0]):
        folder, session, file, page, row, oid, agent, name, part = candidate
        step = row % (1 << _STEP_BITS)
        call = _call_at(activity, session, file, page, step, name if part == "output" else None)
        if not call or (folder, call[0]) in found:
            continue
        key, tool, when = call
        found.add((folder, key))
        text = _text(native.steps_of(activity.library.objects, agent, name, part, oid)[step])
        place = ("tool", _position(activity, session, when), when or None)
        shown, marks = snippet(text, terms)
        yield Hit(catalog.entry_at(folder), *place, shown, marks, is_suspicious(text), tool, key)


def _call_at(
    activity: Activity, session: int, file: int, page: int, step: int, overflow: str | None
) -> tuple[str, str, str] | None:
    if overflow:
        where = "file IN (SELECT id FROM files WHERE session = :session) AND overflow = :overflow"
    else:
        where = """file = :file AND page <= :page AND
            (page = :page AND step = :step OR result_page = :page AND result_step = :step)"""
    query = f"SELECT key, name, time FROM calls WHERE {where} ORDER BY page DESC LIMIT 1"
    values = {"session": session, "file": file, "page": page, "step": step, "overflow": overflow}
    row: tuple[str, str, str] | None = activity.connection.execute(query, values).fetchone()
    return row


def _position(activity: Activity, session: int, when: str) -> int:
    """Return the position of the message that a call made at `when` follows."""
    query = """SELECT max(position) FROM messages WHERE time <= ?
        AND file = (SELECT id FROM files WHERE session = ? AND name = '')"""
    return activity.connection.execute(query, [when, session]).fetchone()[0] or 0
