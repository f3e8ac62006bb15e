"""Ten times the size: 3 GB, then 50,000 small sessions, then 10,000 commits of history."""

import sys
from pathlib import Path

from cly.ingest.capture import capture
from cly.store.library import Library
from tests.bench import GB, MB, Command, Row
from tests.bench.peers import clear, set_aside
from tests.rig.home import CLY
from tests.rig.programs import ROOT
from tests.rig.transcripts import ClaudeTranscript

# The least that any capture must do. Its time is taken off a small capture's.
STAT_SOURCES = """
import os, sys
for store in sys.argv[1:]:
    for folder, _, names in os.walk(store):
        for name in names:
            os.stat(f"{folder}/{name}")
"""


def run(bench):
    yield from tenfold(bench, bench.corpus(300 * MB), bench.corpus(3 * GB))
    yield from tenfold(bench, bench.corpus(0, 5000), bench.corpus(0, 50_000))
    yield from long_history(bench)


def describe(corpus):
    return f"{len(corpus.sessions):,} sessions, {corpus.bytes // MB:,} MB"


def tenfold(bench, small, large):
    label, peer = describe(large[1]), describe(small[1])
    ours, base = bench.compare(first_capture(large[0]), first_capture(small[0]), runs=1)
    assert len(large[0].sessions()) == len(large[1].sessions)
    yield Row(f"First capture of {label}", ours.seconds, peer, base.seconds, 11)
    yield Row(f"Its peak memory, {label}", ours.memory, target=300 * MB, unit="B")
    yield from daily_use(bench, small[0], large[0], label, peer)
    yield from whole_library(bench, *large, label)
    clear(small[0].path, large[0].path)


def whole_library(bench, home, corpus, label):
    """Measure the memory of the commands that go through every object."""
    other, folder = bench.home(), home / "backup"
    for each in (home, other):
        each.cly("remote", "add", "backup", folder)
    commands = {
        "verify": Command(home, CLY, "verify"),
        "a first push": Command(home, CLY, "sync"),
        "a recovery": Command(other, CLY, "sync"),
        "erase": Command(other, CLY, "erase", corpus.sessions[0].id, "--yes"),
    }
    yield from bench.peak_memory(commands, label)
    clear(other.path)


def long_history(bench):
    (young, _), (old, _) = bench.corpus(30 * MB), bench.corpus(30 * MB)
    counts = [bench.scaled(1000), bench.scaled(10_000)]
    for home, count in zip((young, old), counts, strict=True):
        add_history(home, count)
        assert int(home.git("rev-list", "--count", "HEAD")) >= count
    yield from daily_use(bench, young, old, f"{counts[1]:,} commits", f"{counts[0]:,} commits")


def add_history(home, count):
    """Capture one new turn at a time, in one process: starting cly would take most of the time."""
    script = f"from {__name__} import capture_turns; capture_turns({count})"
    Command(home, sys.executable, "-c", script, cwd=ROOT).measure()


def capture_turns(count):
    for number in range(count):
        if number % 250 == 0:
            transcript = ClaudeTranscript(Path.home())
        transcript.turn(f"Step {number}, please.", f"Step {number} is done.")
        with Library.open() as library:
            capture(library)


def first_capture(home):
    return Command(home, CLY, "document", before=lambda: set_aside(home.library))


def daily_commands(home):
    """The same small session is added to each library, so that only the library's size differs."""
    probe = ClaudeTranscript(home).turn("Where is the zqprobe?", "Here.")
    home.cly("document")
    return [
        Command(home, CLY, "search", "zqprobe", "--no-refresh"),
        Command(home, CLY, "search", "return the file", "--no-refresh"),
        Command(home, CLY, "show", probe.id, "--no-refresh"),
        Command(home, CLY, "document", before=lambda: probe.turn("Again?", "Again.")),
        Command(home, sys.executable, "-c", STAT_SOURCES, ".claude", ".codex"),
        Command(home, sys.executable, "-c", STAT_SOURCES),
    ]


def daily_use(bench, small, large, label, peer):
    timings = bench.compare(*daily_commands(large), *daily_commands(small))
    seconds = [timing.seconds for timing in timings]
    half = len(seconds) // 2
    figures = [
        [*reads, capturing - (stat - start)]
        for *reads, capturing, stat, start in (seconds[:half], seconds[half:])
    ]
    works = [
        "Search for a rare word",
        "Search for common words",
        "Show",
        "Small capture less stats",
    ]
    for work, ours, base in zip(works, *figures, strict=True):
        yield Row(f"{work}, {label}", ours, peer, base, 1.5)
