import json
import re
import shutil
import signal
import subprocess
import threading
from datetime import date
from types import SimpleNamespace

import psutil
import pytest

from cly.ingest.activity.index import Activity
from cly.ingest.activity.stats import Cell
from cly.publish.viewer.library_pages import bars
from cly.store.caches.connection import writing
from cly.store.library import Library
from cly.store.model import Session
from cly.store.tree.snapshots import SavedRun, Snapshot, encode_snapshot, snapshot_path
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.viewer import Site
from tests.rig.waiting import wait_until


def sessions(page):
    return re.findall(r'class="row" data-stop href="/(?:session|call/\w+)/\w+:([^"?]+)', page)


def settled(site, path):
    return wait_until(lambda: "data-waiting" not in (page := site.get(path)) and page, path)


@pytest.mark.slow
def test_only_loopback_with_the_token_and_its_own_name(home, site):
    listening = psutil.Process(site.process.pid).net_connections()
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    anonymous = {"Cookie": ""}
    for path in ("/", "/?token=wrong", "/?token=%C3%A9", "/session/pool", "/static/viewer.js"):
        assert site.request(path, anonymous).status == 403
    for host in ("evil.example", f"localhost.evil.example:{site.port}", "127.0.0.1:1@evil.example"):
        assert site.request(f"/?token={site.token}", {"Host": host}).status == 403
    admitted = site.request(f"/?token={site.token}", anonymous | {"Host": "localhost:8000"})
    assert admitted.status == 200
    assert "HttpOnly; SameSite=Strict" in admitted.err
    assert "default-src 'none'; script-src 'self'" in admitted.err
    assert site.token not in admitted.out
    assert site.request("/", method="POST").status == 405
    assert site.request("/static/../routes.py").status == 404
    refusal = home.json("serve", "--port", site.port, "--no-refresh", status=1)
    assert (refusal["code"], "--port" in refusal["hint"]) == ("port-in-use", True)


@pytest.mark.slow
def test_pages(home, site):
    filters = {
        "": ["hostile", "long", "pool"],
        "agent=codex": ["long"],
        "project=/code/api": ["pool"],
        "branch=fix/pool": ["pool"],
        "machine=nowhere": [],
        "since=2026-04-01&until=2026-04-01": ["long"],
        "file=db.py": ["pool"],
        "commit=1a2b3c4d": ["pool"],
        "q=leak": ["pool"],
        "q=lea+": [],
        "q=sockets": [],
        "q=sockets&tools=1": ["pool"],
        "q=%22%28*%00&page=-1": [],
    }
    assert {query: sessions(settled(site, f"/?{query}")) for query in filters} == filters
    assert "is not a date" in site.get("/?since=soon")
    assert "names no commit" in settled(site, "/?commit=xy")
    assert "cly list --all" in site.get("/session/nope", 404)
    for path in ("/nope", "/call/00/pool", "/session/pool?subagent=x", "/diff/pool?to=zz"):
        site.get(path, 404)
    page = site.get("/session/pool")
    assert '<span class="k">def</span>' in page
    assert 'data-copy="cly resume claude:pool"' in page
    assert page.index("leaks") < page.index("<b>Edit") < page.index("Commit that")
    assert "Close sockets" in site.get(re.findall(r'href="(/call/[^"]+)"', page)[-1])
    assert "All is well." in site.get("/session/pool?subagent=subagents/agent-a1.jsonl")
    assert "Committed." not in site.get("/session/pool?at=HEAD~1")
    assert re.findall(r'id="m(\d+)"', site.get("/session/long?m=9999"))[::29] == ["101", "130"]
    assert site.get("/text/long?m=3") == "Question 2"
    assert "2026-03-01: 220 tokens" in settled(site, "/activity?measure=tokens")
    assert "No snapshots yet" in site.get("/snapshots")
    run = SavedRun(kind="claude", directory="/code/api", session_id="pool")
    snapshot = Snapshot(snapshot_id="s1", created="2026-03-01T10:00:00Z", sessions=(run,))
    with Library.open() as library, library.transaction() as transaction:
        transaction.write(snapshot_path("d", "s1"), encode_snapshot(snapshot))
        transaction.write(snapshot_path("d", "bad"), b"{")
        transaction.commit("Save")
    page = site.get("/snapshots")
    assert all(x in page for x in ("Why does the pool", "cly snapshot restore s1", "bad.json"))


@pytest.mark.slow
def test_empty_library_then_an_odd_id_and_a_large_session(home):
    with Site(home, "--no-refresh") as site:
        assert "Nothing is archived yet" in site.get("/")
        assert "No activity" in site.get("/activity")
        odd = {"agent": "x", "session_id": "a b; $(c)?#é"}
        odd["messages"] = [{"role": "user", "content": "Odd one " + "long " * 20_000}]
        home.cly("document", "import", home.write("odd.json", json.dumps(odd)))
        page = site.get(re.search(r'href="(/session/[^"]+)"', site.get("/"))[1])
        assert 'data-copy="cly handoff &#39;x:a b; $(c)?#é&#39; --to claude"' in page
        assert "Read all 100,00" in page
        ClaudeTranscript(home, "large").turn("a", "b").tool("x " * 1_500_000, "Huge")
        home.cly("document")
        first = site.get("/session/large")
        assert "data-waiting" in first and "Huge" not in first
        wait_until(lambda: "Huge" in site.get("/session/large", partial=True), "the calls")


@pytest.mark.slow
def test_pages_work_where_no_cache_can_be_written(home, archive):
    home.cly("document")
    shutil.rmtree(home.library / ".cache")
    (home.library / ".cache").touch()  # In the way, also for root.
    with Site(home) as site:
        assert "<b>Edit" in site.get("/session/pool")
        assert sessions(settled(site, "/?q=sockets&tools=1")) == ["pool"]


@pytest.mark.slow
def test_second_page_of_hits_ranks_every_match(home):
    chat = ClaudeTranscript(home).user("pool pool pool")
    for number in range(2100):
        chat.user(f"Something else about the pool, for the {number}th time")
    with Site(home) as site:
        assert "Rank every match" in site.get("/?q=pool")
        assert "At least 2,000 hits" in site.get("/?q=pool")
        assert "2,101 hits" in site.get("/?q=pool&page=2")
        assert re.search(r'class="hit"[^>]*#m(\d+)', site.get("/?q=pool&page=2"))[1] == "1"


@pytest.mark.slow
def test_pages_do_not_wait_for_another_process_that_is_indexing(site):
    with Library.open() as library, Activity(library) as other, writing(other.connection):
        page = site.get("/session/pool")
        assert "leaks" in page and "data-waiting" in page
    assert "<b>Edit" in site.get("/session/pool")


def test_browser_is_opened_without_the_token_in_its_arguments(home):
    opener = home.write("opener", f'#!/bin/sh\necho "$@" > {home.path}/a && mv ~/a ~/opened\n')
    opener.chmod(0o700)
    command, env = [CLY, "serve", "--open", "--json", "--port=0"], {"BROWSER": str(opener)}
    with subprocess.Popen(command, env=home.env | env, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            wait_until((home / "opened").exists, "the browser")
            [doorway] = home.state.glob("viewer-*.html")
            assert (home / "opened").read_text().strip() == doorway.as_uri()
            assert url in doorway.read_text()
            assert doorway.stat().st_mode & 0o077 == 0
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stdout.read() == b""
    assert not doorway.exists()


@pytest.mark.slow
def test_it_keeps_serving_during_capture_sync_and_gc(home, other_home, archive, site):
    paths = ["/", "/?q=pool&tools=1", "/session/pool", "/revisions/pool", "/activity"]
    paths += re.findall(r'href="(/call/[^"]+)"', site.get("/session/pool"))[:1]
    answers, done = [], threading.Event()

    def browse():
        while not done.is_set():
            answers.extend(site.request(path) for path in paths)

    visitor = threading.Thread(target=browse)
    visitor.start()
    try:
        for machine in (home, other_home):
            machine.cly("remote", "add", "shelf", home / "shelf")
        for number in range(3):
            archive.turn(f"Again {number}", "Yes").tool("more")
            ClaudeTranscript(other_home, f"far{number}").turn("From afar", "Hello")
            other_home.cly("document")
            other_home.cly("sync")
            for command in ("document", "sync", "gc"):
                home.cly(command)
            Library.open().discard_caches()
    finally:
        done.set()
        visitor.join()
    assert len(answers) > len(paths)
    assert [each.out[-900:] for each in answers if each.status != 200] == []
    assert "far2" in sessions(site.get("/"))


def test_chart_has_days_or_whole_weeks_and_loses_nothing():
    def chart(*days, measure="messages"):
        return bars([Cell(entry, day, None, [5, 0, 0, 0, 0, 0], None) for day in days], measure)

    entry = SimpleNamespace(session=Session(agent="a", session_id="s", message_count=5))

    assert chart(None) == []
    assert chart("2026-03-01")[-1] == (date(2026, 3, 1), date(2026, 3, 1), 5)
    long = chart("2021-01-01", "2024-02-29", "2026-03-01")
    assert len(long) <= 120
    assert sum(bar.value for bar in long) == 15
    assert (long[1].first - long[0].first).days % 7 == 0
    assert chart("2021-01-01", "2026-02-28", "2026-03-01", measure="sessions")[-1].value == 1
