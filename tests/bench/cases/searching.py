"""On 4,000 sessions: a question, search by meaning, and what the brief adds to an agent's start."""

import json
from contextlib import closing

import numpy

from cly.ingest.searching.meaning.vectors import FILE, SCHEMA
from cly.store.caches.connection import open_cache, writing
from cly.store.library import Library
from tests.bench import GB, MB, Command, Row
from tests.rig.corpus import Corpus
from tests.rig.embedding import model_folder, use_model
from tests.rig.home import CLY
from tests.rig.repositories import Repository

QUESTION = "why does reading the file return an error value"
DIMENSIONS = 384


def run(bench):
    home = bench.home()
    api = Repository.create(home / "code/api")
    size, sessions = bench.scaled(1 * GB), bench.scaled(4000)
    corpus = Corpus.create(home.path, size, sessions=sessions, code=str(api.top.parent))
    label = f"{len(corpus.sessions):,} sessions, {corpus.bytes // MB:,} MB"
    home.cly("document", timeout=3600)
    yield from brief(bench, home, api, label)
    search = Command(home, CLY, "search", QUESTION, "--no-refresh")
    yield Row(f"First search, which indexes subagents, {label}", bench.time(search, runs=1).seconds)
    ours, peer = bench.compare(search, bench.typer_import(home))
    yield Row(f"Search for a question, {label}", ours.seconds, "import typer", peer.seconds)
    label += f", {fill_vectors(home):,} messages"
    assert home.cly("search", QUESTION, "--no-refresh").err == ""
    ours = bench.time(search)
    yield Row(f"CPU time of a search by meaning, {label}", ours.cpu, target=1)
    yield Row("Its peak memory", ours.memory, target=500 * MB, unit="B")


def brief(bench, home, api, label):
    event = {"hook_event_name": "SessionStart", "session_id": "new", "cwd": str(api.top)}
    stdin = json.dumps(event | {"source": "startup"})
    api.write({"src/changed.py": "x = 1\n"})
    hook = Command(home, CLY, "hook", "claude", stdin=stdin)
    bare = bench.time(hook)
    home.cly("brief", "--install", "--agent", "claude", timeout=3600)
    assert "cly show" in home.cly("hook", "claude", stdin=stdin).out
    ours, peer = bench.compare(hook, bench.typer_import(home))
    added = ours.seconds - bare.seconds
    yield Row(f"What the brief adds to the hook, {label}", added, "import typer", peer.seconds, 3)


def fill_vectors(home):
    """Give each message a random vector, and return their number.

    Real ones would take half an hour to make, and a search reads them no faster or slower.
    """
    use_model(home, model_folder())
    home.cly("embed", "--seconds", "0", "--no-refresh")
    rng = numpy.random.default_rng(0)
    with Library(home.library) as library:
        pages = library.catalog.connection.execute("SELECT oid, length FROM pages").fetchall()
        with closing(open_cache(library.cache_folder / FILE, SCHEMA)) as cache, writing(cache):
            for oid, length in pages:
                scales = numpy.full(length, 1 / 74 / DIMENSIONS**0.5, "<f4").tobytes()
                row = [oid, rng.bytes(8 * length), scales, rng.bytes(DIMENSIONS * length)]
                cache.execute("REPLACE INTO pages VALUES (NULL, ?, ?, ?, ?)", row)
    return sum(length for _, length in pages)
