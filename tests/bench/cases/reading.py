"""The viewer on 4,000 sessions: search against rg, a long session's first screen, and memory."""

import time
from statistics import median

import psutil

from tests.bench import GB, MB, Command, Row, disk_usage
from tests.rig.home import CLY
from tests.rig.programs import require
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.viewer import Site
from tests.rig.waiting import wait_until

REQUESTS = 21


def run(bench):
    home, corpus = bench.corpus(1 * GB, 4000)
    label = f"{len(corpus.sessions):,} sessions, {corpus.bytes // MB:,} MB"
    length = bench.scaled(50_000)
    write_session(home, "short", 50)
    write_session(home, "long", length)
    home.cly("document")
    with Site(home, "--no-refresh") as site:
        needle = corpus.sessions[0].needle
        for kind, words in (("a rare word", needle), ("common words", "return the file")):
            path = f"/?q={words.replace(' ', '+')}"
            assert "<mark>" in site.get(path, partial=True)
            grep = bench.time(Command(home, require("rg"), "-ic", words, ".claude", ".codex"))
            [ours] = request_seconds(site, path, partial=True)
            yield Row(f"Search request for {kind}, {label}", ours, "rg", grep.seconds, 0.1)
        yield first_screens(site, f"First screen of {length:,} messages, calls not yet indexed")
        for path in ("/activity", "/?q=return&tools=1"):
            while "data-waiting" in site.get(path):
                pass
        wait_until(lambda: "<b>Bash" in site.get("/session/long"), "the calls")
        yield first_screens(site, f"First screen of {length:,} messages, with its calls")
        memory = peak_memory(site.process.pid)
        yield Row("Server's peak memory, after indexing", memory, target=200 * MB, unit="B")
    yield from indexing(bench, home, corpus, label)


def write_session(home, name, length):
    chat = ClaudeTranscript(home, name)
    for number in range(length // 2):
        chat.turn(f"Please do step {number}.", f"Step **{number}** is done:\n\n```py\nx = 1\n```")
        chat.tool(f"{number} passed", arguments={"command": "pytest"})


def request_seconds(site, *paths, partial=False):
    def once(path):
        start = time.perf_counter()
        site.get(path, partial=partial)
        return time.perf_counter() - start

    rounds = [[once(path) for path in paths] for _ in range(REQUESTS)]
    return [median(seconds) for seconds in zip(*rounds, strict=True)]


def first_screens(site, work):
    long, short = request_seconds(site, "/session/long", "/session/short")
    return Row(work, long, "50 messages", short, 2)


def peak_memory(pid):
    try:
        with open(f"/proc/{pid}/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    except FileNotFoundError:
        return psutil.Process(pid).memory_info().rss


def indexing(bench, home, corpus, label):
    cache = home.library / ".cache"
    stats = Command(home, CLY, "stats", "--no-refresh")
    search = Command(home, CLY, "search", "--tools", "return", "--no-refresh")
    for file in cache.glob("activity-*"):
        file.unlink()
    bare = disk_usage(cache)
    for work, command in (("stats", stats), ("search --tools", search)):
        yield Row(f"First {work}, {label}", bench.time(command, runs=1).seconds)
        yield Row(f"Activity cache after {work}", disk_usage(cache) - bare, unit="B")
        command.before = lambda: (corpus.grow(10), home.cly("document"))
        yield Row(f"{work} after ten sessions grew", bench.time(command).seconds)
