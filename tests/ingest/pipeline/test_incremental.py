import random
import shutil
from pathlib import Path

import pytest

from cly.ingest.agents.claude.reader import ClaudeReader
from cly.ingest.agents.claude.transcript import ClaudeParser
from cly.ingest.capture import capture
from cly.ingest.pipeline import archiving
from cly.store.library import Library
from tests.rig.corpus import Corpus
from tests.rig.fuzz import seeds
from tests.rig.transcripts import ClaudeTranscript


def captured_tree(root):
    with Library(root) as library:
        assert capture(library).problems == []
        return library.tree()


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(4))
def test_any_split_gives_the_same_tree_as_one_capture(home, tmp_path, seed):
    rng = random.Random(seed)
    Corpus.create(
        home.path, 1_500_000, sessions=4, seed=seed, formats=["early", "current"][seed % 2]
    )
    home.add_sample("claude")
    home.add_sample("codex")
    whole = {path: path.read_bytes() for path in sorted(home.path.rglob("*.jsonl"))}
    expected = captured_tree(tmp_path / "cold")

    def cut(data):
        at = rng.randrange(len(data))
        return rng.choice([at, data.find(b"\n", at), data.find(b"\n", at) + 1])

    steps = 6
    cuts = {
        path: [0, *sorted(cut(data) for _ in range(steps - 1)), None]
        for path, data in whole.items()
    }
    for path in whole:
        path.write_bytes(b"")
    for step in range(steps):
        for path, data in whole.items():
            with path.open("ab") as file:
                file.write(data[cuts[path][step] : cuts[path][step + 1]])
        if rng.random() < 0.2:
            shutil.rmtree(tmp_path / "warm/.cache", ignore_errors=True)
        tree = captured_tree(tmp_path / "warm")

    assert tree == expected


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs Linux's I/O counters")
def test_growth_reads_only_what_was_appended_and_rewrites_last_pages(home):
    rng = random.Random(1)
    transcript = ClaudeTranscript(home)
    for _ in range(400):
        transcript.turn(rng.randbytes(200).hex(), "ok").tool(rng.randbytes(10_000).hex())
    for _ in range(2):  # The second time, nothing is left to import.
        captured_tree(home.library)
        transcript.turn("more", "yes")
    before = bytes_read()
    captured_tree(home.library)

    # Most of it is SQLite's checkpoint, which varies between one and two megabytes.
    assert bytes_read() - before < transcript.path.stat().st_size / 2
    assert len(home.git("diff", "--name-only", "HEAD~1", "HEAD").splitlines()) <= 7


def test_repeated_history_is_stored_once(home):
    rng = random.Random(2)
    transcript = ClaudeTranscript(home).turn("a", "b")
    run = b"".join(
        b'{"type":"progress","x":"%s"}\n' % rng.randbytes(900).hex().encode() for _ in range(900)
    )
    for repeat in range(8):
        transcript.user(f"again {repeat}").append(run)
    captured_tree(home.library)

    (pack,) = home.library.glob(".git/objects/pack/*.pack")
    assert pack.stat().st_size < transcript.path.stat().st_size / 5


@pytest.mark.slow
def test_large_capture_commits_in_steps_with_the_same_result(home, tmp_path, monkeypatch):
    Corpus.create(home.path, 2_000_000, sessions=5, giant=4_000_000)
    expected = captured_tree(tmp_path / "at-once")
    monkeypatch.setattr(archiving, "STEP_BYTES", 1_000_000)

    assert captured_tree(home.library) == expected
    assert int(home.git("rev-list", "--count", "HEAD")) >= 4
    home.fsck()


@pytest.mark.slow
def test_workers_give_the_same_tree_as_one_process(home, tmp_path, monkeypatch):
    Corpus.create(home.path, 20_000_000, sessions=12)
    home.cly("document")
    monkeypatch.setattr("cly.ingest.pipeline.workers.cores", lambda: 1)

    assert captured_tree(tmp_path / "alone") == home.git("rev-parse", "HEAD^{tree}")
    home.fsck()


def test_better_reader_derives_prose_again_without_the_source(home, monkeypatch):
    transcript = ClaudeTranscript(home).turn("keep", "noise")
    captured_tree(home.library)
    transcript.path.unlink()
    feed = ClaudeParser.feed
    monkeypatch.setattr(ClaudeReader, "version", ClaudeReader.version + 1)
    monkeypatch.setattr(ClaudeParser, "feed", lambda *a: [m for m in feed(*a) if m.role == "user"])

    tree = captured_tree(home.library)

    assert home.prose(transcript.id) == [("user", "keep")]
    assert captured_tree(home.library) == tree
