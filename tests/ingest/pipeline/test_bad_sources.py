import codecs
import os

import pytest

from cly.ingest.capture import capture
from cly.ingest.pipeline import chunks
from cly.store.library import Library
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

AROUND = [("user", "before"), ("assistant", "after")]


def record_of(home, text):
    """The bytes of one user record."""
    return ClaudeTranscript(home / f"scratch-{os.urandom(4).hex()}").user(text).path.read_bytes()


@pytest.mark.slow
def test_torn_last_line_waits(home):
    line = record_of(home, "late")
    transcript = ClaudeTranscript(home).turn("a", "b").append(line[:50])
    home.cly("document")
    assert len(home.prose(transcript.id)) == 2

    transcript.append(line[50:])
    home.cly("document")
    assert home.prose(transcript.id)[2:] == [("user", "late")]


@pytest.mark.parametrize(
    "damage",
    [b"{not json}\n", b"\0" * 4096, b'{"type":"user","mess', b"[" * 100_000 + b"\n", b"42\n"],
    ids=["malformed", "nul", "half-written", "deep", "scalar"],
)
@pytest.mark.parametrize("agent", [ClaudeTranscript, CodexTranscript])
def test_damage_costs_its_line_and_is_reported_once(home, agent, damage):
    transcript = agent(home).user("before")
    line = len(transcript.path.read_bytes().splitlines()) + 1
    transcript.append(damage).assistant("after")

    report = home.json("document", status=1)

    assert report["code"] == "capture-incomplete"
    assert [(p["path"], p["line"]) for p in report["problems"]] == [(str(transcript.path), line)]
    with Library.open() as library:
        entry = library.find(transcript.id)
        assert [(m.role, m.content) for m in library.messages(entry)] == AROUND
        assert damage in b"".join(library.native(entry, entry.session.native[0].name))
        assert capture(library).problems == []


def test_line_numbers_go_on_across_captures(home):
    transcript = ClaudeTranscript(home).turn("a", "b")
    home.cly("document")
    transcript.user("c").append(b"oops\n")
    assert f"{transcript.path}:4: not valid JSON" in home.cly("document", status=1).err


@pytest.mark.parametrize("bad", [b"\xff", b"\\ud83d"])
def test_broken_unicode_costs_one_character(home, bad):
    claude = ClaudeTranscript(home).append(record_of(home, "a-X-b").replace(b"X", bad))
    codex = CodexTranscript(home).user("a-X-b")
    codex.path.write_bytes(codex.path.read_bytes().replace(b"X", bad))
    home.cly("document")
    assert home.prose(claude.id) == home.prose(codex.id) == [("user", "a-\ufffd-b")]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "blank-lines", "no-last-newline"],
)
def test_resaved_transcript_reads_the_same(home, resave):
    transcripts = [
        agent(home).turn("größe", "日本") for agent in (ClaudeTranscript, CodexTranscript)
    ]
    for transcript in transcripts:
        transcript.path.write_bytes(resave(transcript.path.read_bytes()))
    with Library.open() as library:
        assert capture(library).problems == []
        for transcript in transcripts:
            entry = library.find(transcript.id)
            assert [message.content for message in library.messages(entry)] == ["größe", "日本"]
            assert entry.session.directory == "/code/api"


def test_fifo_and_link_loop_cost_only_themselves(home):
    good = ClaudeTranscript(home).turn("a", "b")
    folder = good.path.parent
    os.mkfifo(folder / "fifo.jsonl")
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    (folder / "up").symlink_to("..")

    report = home.json("document", status=1)

    assert {p["path"] for p in report["problems"]} == {
        f"{folder}/fifo.jsonl",
        f"{folder}/loop.jsonl",
    }
    assert [session["session_id"] for session in home.sessions()] == [good.id]


@pytest.mark.slow
def test_unreadable_file_is_an_error_until_its_agent_is_captured_cleanly(home):
    CodexTranscript(home).turn("a", "b")
    bad = ClaudeTranscript(home).turn("a", "b").path.with_name("bad.jsonl")
    bad.symlink_to("/proc/self/mem")  # Reading fails, also for root.

    def errors():
        agents = home.json("document", "status")["agents"]
        return [error["path"] for agent in agents for error in agent["errors"]]

    assert len(home.json("document", status=1)["sessions"]) == 2
    home.cly("document", status=1)
    bad.unlink()
    home.cly("document", "--agent", "codex")
    assert errors() == [str(bad)]
    home.cly("document")
    assert errors() == []


def test_file_names_that_are_unsafe_or_not_unicode(home):
    odd = ClaudeTranscript(home, "CON: a*b").turn("a", "b")
    folder = os.fsencode(home / ".claude/projects") + b"/caf\xe9"
    os.mkdir(folder)
    os.rename(odd.path, folder + b"/CON: a*b.jsonl")
    home.cly("document")

    assert len(home.prose("CON: a*b")) == 2
    assert home.git("ls-tree", "--name-only", "HEAD:sessions/claude/2026-03").startswith("CON-a-b+")
    home.fsck()


@pytest.mark.slow
def test_50_mb_line_is_kept(home):
    transcript = (
        ClaudeTranscript(home).user("before").tool("0123456789" * 5_000_000).assistant("after")
    )
    home.cly("document")
    assert home.prose(transcript.id) == AROUND
    with Library.open() as library:
        native = b"".join(library.native(library.find(transcript.id), "transcript.jsonl"))
    assert native == transcript.path.read_bytes()


def test_line_past_the_limit_is_skipped_and_named(home, monkeypatch):
    monkeypatch.setattr(chunks, "LONGEST_LINE", 2_000_000)
    transcript = ClaudeTranscript(home).user("before").user("x" * 5_000_000).assistant("after")
    with Library.open() as library:
        (problem,) = capture(library).problems
    assert (problem.line, problem.cause) == (2, "longer than 2 MB, and not archived")
    assert home.prose(transcript.id) == AROUND
