import json

import pytest

from cly.ingest.importing.files import import_files
from cly.ingest.importing.original import import_original_once
from cly.store.tree.receipts import Receipts
from tests.ingest.importing.conftest import conversation, statuses
from tests.rig.transcripts import ClaudeTranscript

DONE = {"revision": "b2", "reviewed_revision": "b2", "filed_revision": "a1"}


def write_original(folder, values, index):
    files = {folder / "index.json": json.dumps(index)}
    for value in values:
        stem = folder / "sessions" / value["agent"] / "2026-10" / value["session_id"]
        files |= {stem.with_suffix(".json"): json.dumps(value), stem.with_suffix(".md"): "# Old"}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return files


@pytest.mark.parametrize(
    "index",
    [
        {"schema": 1, "sessions": {"my-agent:native-123": DONE}},
        {"sessions": {"my-agent/native-123": DONE}},
        {"sessions": {"my-agent": {"native-123": DONE}}},
        {"sessions": [DONE | {"agent": "my-agent", "session_id": "native-123"}]},
    ],
)
def test_receipts_carry_over_only_for_the_current_revision(home, library, index):
    write_original(home / "old", [conversation()], index)
    assert statuses(import_files(library, [str(home / "old")])) == ["new"]
    [entry] = library.sessions()
    assert Receipts(library, "review").covers(entry)
    assert not Receipts(library, "filing").covers(entry)


def test_a_capture_imports_it_once_beside_the_native_sessions_and_keeps_its_files(home, library):
    live = ClaudeTranscript(home).turn("a", "b")
    values = [conversation(), conversation("a", "b", agent="claude", session_id=live.id)]
    files = write_original(home.library, values, {"sessions": {f"claude:{live.id}": DONE}})

    home.cly("document")

    assert sorted(entry.session.agent for entry in library.sessions()) == ["claude", "my-agent"]
    assert library.find(live.id).session.native
    assert Receipts(library, "review").covers(library.find(live.id))
    assert {path: path.read_text() for path in files} == files
    assert import_original_once(library) is None
    head = library.head()
    (library.cache_folder / "original-imported").unlink()
    assert statuses(import_original_once(library)) == ["unchanged"] * 2
    assert library.head() == head


def test_a_damaged_index_loses_no_session(home, library):
    write_original(home.library, [conversation()], {})
    (home.library / "index.json").write_text('{"sessions": {')
    report = import_original_once(library)
    assert (report.imported, len(report.problems)) == (1, 1)
