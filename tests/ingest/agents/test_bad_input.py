"""Damaged, re-saved, misplaced and unknown files, over every reader."""

import os
import random

import pytest

from cly.ingest.agents.registry import agents, reader_for
from cly.store.errors import ClyError
from cly.store.system.text import well_formed
from tests.ingest.agents import archive
from tests.ingest.agents.archive import OTHER, SESSION, TURNS, only_session, prose, spoken
from tests.ingest.agents.formats import FORMATS
from tests.rig.fuzz import rounds

IN_DATABASES = ("opencode", "opencode_2", "kilo", "crush", "goose", "openclaw", "cursor_editor")
IN_FILES = {name: form for name, form in FORMATS.items() if name not in IN_DATABASES}
ODD_VALUES = [
    b"null",
    b"true",
    b"-1e308",
    b"[]",
    b"{}",
    b'""',
    b'[null,1,{"text":7}]',
    b'"\\ud83d"',
]
SAVED_AS = {
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_saved_by_an_editor_give_the_same_prose(home, save):
    for number, form in enumerate(IN_FILES.values()):
        form.write(home, f"{number:08}{SESSION[8:]}", TURNS)
    home.configure('[stores]\naider = "~/code"\ngeneric-markdown = "~/diary"\n')
    for path in home.path.rglob("*"):
        if path.is_file():
            path.write_bytes(save(path.read_text()))
    assert not archive.run().problems
    entries = archive.entries()
    assert sorted(e.session.agent for e in entries) == sorted(f.agent for f in IN_FILES.values())
    for entry in entries:
        assert prose(entry) == spoken(TURNS, entry.session.agent), entry.name


@pytest.mark.parametrize("form", IN_FILES.values(), ids=IN_FILES)
def test_one_bad_file_costs_only_itself(home, form):
    form.write(home, SESSION, TURNS)
    path = form.write(home, OTHER, TURNS)
    data = path.read_bytes()
    if path.suffix == ".jsonl":
        first, rest = data.split(b"\n", 1)
        path.write_bytes(first + b"\n{torn\n" + rest)
    elif path.suffix == ".json":
        path.write_bytes(data[:-9])
    else:
        path.unlink()
        os.mkfifo(path)
    report = archive.run(form.agent)
    assert len(report.problems) == 1
    assert OTHER[:8] in report.problems[0].path
    whole = [prose(entry) == spoken(TURNS, form.agent) for entry in archive.entries()]
    assert sum(whole) == (2 if path.suffix == ".jsonl" else 1)


@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
def test_a_file_that_vanishes_after_discovery_is_named(home, form, monkeypatch):
    form.write(home, SESSION, TURNS)
    reader, gone = reader_for(form.agent), []
    files = reader.files

    def vanish(source, archived):
        os.unlink(source.path)
        gone.append(source.path)
        return files(source, archived)

    monkeypatch.setattr(reader, "files", vanish)
    [problem] = archive.run(form.agent).problems
    assert ([problem.path], "No such file" in problem.cause) == (gone, True)


@pytest.mark.parametrize("agent", agents())
def test_a_wrong_source_is_named(home, agent):
    folder = home.write("photos/cat.png", b"\x89PNG").parent
    [problem] = archive.run(agent, source=folder).problems
    assert (problem.path, problem.code) == (str(folder), "no-sessions")


@pytest.mark.parametrize(
    "path, named",
    [
        (".gemini/antigravity/conversations/1.pb", "conversations"),
        (".cursor/chats/a/1/store.db", "chats"),
        (".copilot/history-session-state/session_1.json", "history-session-state"),
        (".local/share/muse/sessions/2026/1/log.bin", "sessions"),
        (".local/share/opencode/project/api/storage/session/info/ses_1.json", "project"),
        (".cline/data/tasks/1/api_conversation_history.json", "1"),
        (".aider.chat.history.md", ".aider.chat.history.md"),
    ],
)
def test_an_unknown_format_needs_an_export(home, path, named):
    home.write(path, b"\x08\x01binary")
    report = archive.run()
    [told] = report.warnings + report.problems
    assert (os.path.basename(told.path), told.code) == (named, "needs-export")


def mutate(rng, data):
    for _ in range(rng.randint(1, 4)):
        at, span = rng.randrange(len(data) + 1), rng.randint(1, 60)
        value = data.find(b'":', at) + 2
        lines = data.splitlines(True)
        data = rng.choice(
            [
                data[:at],
                data[:at] + data[at + span :],
                data[:at] + rng.randbytes(span) + data[at:],
                data[:at] + b"[" * 3000 + data[at:],
                b"".join(rng.choices(lines, k=len(lines))),
                # Still valid JSON: the key gets a value of another type.
                *[data[:value] + rng.choice(ODD_VALUES) + b',"was":' + data[value:]] * 4,
            ]
        )
    return data


@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
def test_fuzz(home, form):
    form.write(home, SESSION, TURNS)
    entry = only_session(form.agent)
    copy = archive.native(entry)
    parsed = {file.name: copy[file.name] for file in entry.session.native if file.parsed}
    for seed in range(rounds(100)):
        rng = random.Random(seed)
        name = rng.choice([*parsed, max(parsed, key=lambda name: len(parsed[name]))])
        damaged = parsed | {name: mutate(rng, parsed[name]).rstrip(b"\n") + b"\n"}
        try:
            messages, facts = archive.parse(form.agent, damaged)
        except ClyError:
            assert name.endswith(".json"), seed
            continue
        for message in messages:
            assert message.id and message.role in ("user", "assistant"), seed
            assert message.content == well_formed(message.content), seed
        by_line = archive.parse(form.agent, damaged, archive.lines)
        assert by_line == (messages, facts), seed
