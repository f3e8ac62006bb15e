"""Capture, list and search on 300 MB of sessions, beside restic, git and agentsview."""

from tests.bench import GB, MB, Command, Row, disk_usage
from tests.bench.peers import Git, Restic, agentsview_sync, clear, set_aside
from tests.rig.corpus import FORMATS
from tests.rig.home import CLY


def run(bench):
    for formats in FORMATS:
        home, corpus = bench.corpus(formats=formats)
        restic, git = Restic(home, home / "restic"), Git(home, home / "git")
        for rows in (
            first_capture(bench, home, corpus, restic, git),
            later_captures(bench, home, corpus, restic, git),
            finding(bench, home, corpus),
        ):
            for row in rows:
                row.work += f" ({formats} formats)"
                yield row
        clear(home.path)
    yield giant_transcript(bench)


def first_capture(bench, home, corpus, restic, git):
    capture = Command(home, CLY, "document", before=lambda: set_aside(home.library))
    ours, backup, commit = bench.compare(
        capture, restic.backup(restic.reset), git.commit(git.reset)
    )
    assert len(home.sessions()) == len(corpus.sessions)
    work = f"First capture of {corpus.bytes // MB} MB"
    yield Row(work, ours.seconds, "restic backup", backup.seconds, 1.0)
    yield Row(work, ours.seconds, "git add and commit", commit.seconds)
    if sync := agentsview_sync(home):
        yield Row(work, ours.seconds, "agentsview sync", bench.time(sync, runs=1).seconds)
    stored = disk_usage(home.library / ".git")
    yield Row("Stored objects", stored, "restic", disk_usage(restic.repository), unit="B")
    yield Row("Whole library", disk_usage(home.library), "sources", corpus.bytes, unit="B")


def later_captures(bench, home, corpus, restic, git):
    capture = Command(home, CLY, "document")
    ours, backup = bench.compare(capture, restic.backup())
    yield Row("Capture with nothing new", ours.seconds, "restic backup", backup.seconds, 0.25)

    folders = [home.library / ".git", restic.repository]
    sizes = []

    def grow():
        sizes.append([disk_usage(folder) for folder in folders])
        corpus.grow(10)

    capture = Command(home, CLY, "document", before=grow)
    ours, backup, commit = bench.compare(capture, restic.backup(), git.commit())
    work = "Capture after 10 sessions grew"
    yield Row(work, ours.seconds, "restic backup", backup.seconds, 0.5)
    yield Row(work, ours.seconds, "git add and commit", commit.seconds)
    added, peer = ((disk_usage(f) - sizes[0][n]) / len(sizes) for n, f in enumerate(folders))
    yield Row("Objects added by that", added, "restic", peer, 0.5, unit="B")


def finding(bench, home, corpus):
    needle = corpus.sessions[0].needle
    assert home.json("search", needle, "--no-refresh")["hits"]
    queries = {
        "Search for a rare word": ["search", needle],
        "Search for common words": ["search", "return the file"],
        "List": ["list"],
    }
    commands = [Command(home, CLY, *words, "--no-refresh") for words in queries.values()]
    *timings, peer = bench.compare(*commands, bench.typer_import(home), runs=3 * bench.runs)
    for work, ours in zip(queries, timings, strict=True):
        yield Row(work, ours.seconds, "import typer", peer.seconds, 2.5)


def giant_transcript(bench):
    home, corpus = bench.corpus(0, giant=GB)
    ours = bench.time(Command(home, CLY, "document"), runs=1)
    work = f"Peak memory of a process, one {corpus.bytes // MB} MB transcript"
    return Row(work, ours.memory, target=300 * MB, unit="B")
