import json
import os
import random

import pytest

from cly.ingest.agents.claude.reader import ClaudeReader
from cly.ingest.agents.codex.reader import CodexReader
from cly.ingest.capture import capture
from cly.ingest.scan import Scan
from cly.store.library import Library
from tests.rig.fuzz import rounds, seeds
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def captured(root):
    with Library(root) as library:
        return capture(library), library.tree()


def spawned_by(parent):
    return {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}


@pytest.fixture
def looked_at(monkeypatch):
    """The ids of the sources that discovery builds."""
    ids = []
    for reader in (ClaudeReader, CodexReader):

        def spy(self, store, scan, discover=reader.discover):
            for source in discover(self, store, scan):
                ids.append(source.session_id)
                yield source

        monkeypatch.setattr(reader, "discover", spy)
    return ids


def test_only_the_changed_part_is_looked_at_and_all_are_counted(home, looked_at):
    busy = ClaudeTranscript(home, "busy", "/a").turn("a", "b")
    ClaudeTranscript(home, "neighbour", "/a").turn("a", "b")
    ClaudeTranscript(home, "far", "/b").turn("a", "b")
    CodexTranscript(home, "thread").turn("a", "b")
    captured(home.library)
    looked_at.clear()
    busy.turn("c", "d")

    report, _ = captured(home.library)

    assert looked_at == ["busy", "neighbour"]
    assert ([s.session_id for s in report.sessions], report.unchanged) == (["busy"], 3)
    assert [store.sessions for store in report.stores if store.exists] == [3, 1]
    looked_at.clear()
    assert (captured(home.library)[0].unchanged, looked_at) == (4, [])


def test_source_left_out_by_since_is_captured_later(home):
    ClaudeTranscript(home, "old", started="2020-01-01").turn("a", "b")
    assert home.json("document", "--since", "2025-01-01")["skipped"] == 1
    assert [s["session_id"] for s in home.json("document")["sessions"]] == ["old"]


def test_a_file_that_cannot_be_read_is_reported_every_time(home):
    transcript = ClaudeTranscript(home).turn("a", "b")
    os.mkfifo(transcript.path.with_name("pipe.jsonl"))
    for _ in range(3):
        assert len(home.json("document", status=1)["problems"]) == 1


def test_lifting_an_exclusion_captures_the_unchanged_source(home):
    ClaudeTranscript(home, "s", "/secret").turn("a", "b")
    config = home.write(home / ".config/cly/config.toml", '[exclude]\ndirectories = ["/secret"]')
    assert home.json("document")["sessions"] == []
    config.unlink()
    assert len(home.json("document")["sessions"]) == 1


def test_one_rollout_is_found_with_its_subagent_of_another_day(home):
    parent = CodexTranscript(home).turn("a", "b")
    child = CodexTranscript(home, started="2026-04-01", source=spawned_by(parent)).turn("c", "d")
    CodexTranscript(home, started="2026-05-01").turn("e", "f")

    (source,) = CodexReader().discover(parent.path, Scan("codex"))

    assert json.loads(source.related[0]) == {"subagents": {child.id: str(child.path)}}


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(rounds(4)))
def test_passing_over_never_changes_what_is_archived(home, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    claudes, threads = [], []

    def day():
        return f"2026-03-0{rng.randint(1, 6)}"

    def new_claude():
        claudes.append(ClaudeTranscript(home, directory=f"/p{rng.randrange(3)}").turn("a", "b"))

    def new_thread(**meta):
        threads.append(CodexTranscript(home, started=day(), **meta).turn("a", "b"))

    def fork():
        base = rng.choice(threads)
        size = base.path.stat().st_size if base.path.exists() else 0
        new_thread(history_base={"thread_id": base.id, "end_byte_offset": size})

    def side_file():
        folder = rng.choice(claudes).path.with_suffix("")
        home.write(folder / f"tool-results/{rng.randrange(2)}.txt", rng.randbytes(9).hex())

    def rename():
        name = {"id": rng.choice(threads).id, "thread_name": rng.randbytes(4).hex()}
        with (home / ".codex/session_index.jsonl").open("a") as index:
            print(json.dumps(name), file=index)

    def shelve():
        thread = rng.choice(threads)
        (home / ".codex/archived_sessions").mkdir(exist_ok=True)
        thread.path = thread.path.rename(home / ".codex/archived_sessions" / thread.path.name)

    def delete():
        if len(threads) > 1:
            threads.pop(rng.randrange(len(threads))).path.unlink()

    steps = [new_claude, new_thread, fork, side_file, rename, shelve, delete]
    steps += [lambda: new_thread(source=spawned_by(rng.choice(threads)))] * 2
    steps += [lambda: rng.choice(claudes + threads).turn("more", "yes")] * 4
    new_claude(), new_thread()
    for _ in range(25):
        rng.choice(steps)()
        report, tree = captured(tmp_path / "quick")
        with monkeypatch.context() as careful:
            careful.setattr("cly.ingest.pipeline.folder_digest.os.supports_dir_fd", set())
            expected, expected_tree = captured(tmp_path / "careful")
        assert (tree, report.stores) == (expected_tree, expected.stores)
        assert report.unchanged == expected.unchanged
