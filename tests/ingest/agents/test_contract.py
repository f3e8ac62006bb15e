"""What every reader promises, over every format and every store that a real CLI recorded."""

import shutil

import pytest

from cly.ingest.agents.registry import agents, reader_for
from tests.ingest.agents import archive
from tests.ingest.agents.archive import OTHER, SESSION, TURNS, only_session, prose, spoken
from tests.ingest.agents.databases import LOGIN
from tests.ingest.agents.formats import FORMATS, Turn
from tests.rig.home import SAMPLES

RECORDED = sorted(path.parent.name for path in SAMPLES.glob("*/expected.json"))

every_format = pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)


def check_derivable(entry):
    """From the native copy alone, whole or a line at a time through checkpoints."""
    copy = archive.native(entry)
    parsed = {file.name: copy[file.name] for file in entry.session.native if file.parsed}
    whole = archive.parse(entry.session.agent, parsed)
    by_line = archive.parse(entry.session.agent, parsed, archive.lines)
    assert by_line == whole
    first_of_each = {message.id: message for message in reversed(whole[0])}
    assert first_of_each == {message.id: message for message in archive.messages(entry)}
    assert whole[1].directory == entry.session.directory


def test_every_reader_has_a_format_here():
    assert {form.agent for form in FORMATS.values()} == set(agents())


@every_format
def test_contract(home, form):
    form.write(home, SESSION, TURNS[:2])
    before = archive.fingerprint(home)
    first = only_session()
    assert (first.session.agent, prose(first)) == (form.agent, spoken(TURNS[:2], form.agent))
    assert not first.session.unknown_records
    assert archive.fingerprint(home) == before
    first_ids = {message.id for message in archive.messages(first)}

    again = archive.run()
    assert (again.commits, again.unchanged) == ([], 1)

    form.write(home, SESSION, TURNS)
    grown = only_session()
    assert (grown.folder, prose(grown)) == (first.folder, spoken(TURNS, form.agent))
    assert first_ids <= {message.id for message in archive.messages(grown)}
    check_derivable(grown)
    kept = b"".join(archive.native(grown).values()).decode()
    assert LOGIN not in kept
    assert "HIDDEN" in kept or form.agent == "generic-markdown"

    if form.agent != "generic-markdown":  # whose first date is that of the first capture
        shutil.rmtree(home.library)
        assert only_session().tree == grown.tree


@every_format
def test_a_secret_reaches_no_file_and_a_deleted_source_stays(home, form):
    secret = "ghp" + "_" + "aB3dE6gH9j" * 3 + "K2mN5p"
    path = form.write(home, SESSION, [Turn(0, f"Use\n{secret}", "No.", f"found\n{secret}")])
    entry = only_session(form.agent)
    assert entry.session.redactions
    assert secret not in repr([prose(entry), archive.native(entry), entry])
    path.unlink()
    archive.run(form.agent)
    assert prose(entry) in [prose(copy) for copy in archive.entries()]


@every_format
def test_source_may_name_any_folder_above_a_session(home, form):
    path = form.write(home, SESSION, TURNS)
    if form.name == "opencode_files":
        [path] = home.path.glob(".local/share/opencode/storage/session/*/*")
    entry = only_session(form.agent, source=path)
    [store] = [looked.path for looked in archive.run(form.agent).stores if looked.sessions]
    for folder in path.parents:
        if folder.is_relative_to(store):
            report = archive.run(form.agent, source=folder)
            assert ([looked.sessions for looked in report.stores], report.problems) == ([1], [])
    assert [each.revision for each in archive.entries()] == [entry.revision]


@every_format
def test_a_change_reads_only_its_own_session(home, form, monkeypatch):
    for session in (SESSION, OTHER):
        form.write(home, session, TURNS[:1])
    archive.run(form.agent)
    reader, read = reader_for(form.agent), []
    files = reader.files
    monkeypatch.setattr(reader, "files", lambda *given: read.append(given) or files(*given))
    form.write(home, OTHER, TURNS)
    report = archive.run(form.agent)
    assert (len(read), len(report.sessions), report.unchanged) == (1, 1, 1)


def test_what_the_real_clis_recorded(home):
    expected = [session for name in RECORDED for session in home.add_sample(name)]
    home.configure('[stores]\naider = ["~/code"]\ncrush = ["~/code"]\n')
    before = archive.fingerprint(home)
    report = home.json("document")
    assert not report["warnings"]
    found = {(entry.session.agent, entry.session.session_id): entry for entry in archive.entries()}
    assert found.keys() == {(session["agent"], session["session_id"]) for session in expected}
    for session in expected:
        entry = found[session["agent"], session["session_id"]]
        assert prose(entry) == [(m["role"], m["content"]) for m in session["messages"]]
        assert (
            entry.session.directory.replace(str(home.path), "/home/alice") == session["directory"]
        )
        assert entry.session.started
        assert not entry.session.unknown_records
        check_derivable(entry)
    assert not archive.run().commits
    assert archive.fingerprint(home) == before
    home.fsck()
