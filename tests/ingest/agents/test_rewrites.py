"""A source of any format that is edited in place loses nothing, of its old text or its new."""

from contextlib import closing

import pytest

from tests.ingest.agents import databases
from tests.ingest.agents.formats import FORMATS, Turn
from tests.rig.devices import Device

SESSION = "0a1b2c3d-0000-4000-8000-000000000000"
FIRST = Turn(1, "first prompt", "first reply", "first output")
LAST = Turn(2, "last prompt", "last reply", "last output")
QUICK = ("opencode_2", "gemini_document")


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path / "a")


def newest(device):
    device.do("document")
    return device.git("grep", "-ah", "", "main", "--", "sessions")


def other_versions(device):
    return device.git("grep", "-h", "", "main", "--", "*/session.json").count('"name": "~')


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in FORMATS]
)
def test_an_edit_that_keeps_every_id_time_and_length_is_captured(device, name):
    edits = [FIRST, Turn(1, "first prompt", "first reply", "other output")]
    edits += [Turn(1, "other prompt", "other reply", "other output")]
    for turn in edits:
        FORMATS[name].write(device, SESSION, [turn, LAST])
        archived = newest(device)

    assert "first reply" in archived
    assert "other reply" in archived
    assert name == "markdown" or "first output" in archived
    device.do("verify")


def test_rows_that_are_updated_in_place_are_read_again(device):
    path = databases.cursor_editor(device, SESSION, [FIRST])
    device.do("document")
    with closing(databases.connect(path)) as database, database:
        database.execute("UPDATE cursorDiskKV SET value = replace(value, 'first', 'other')")

    assert "other reply" in newest(device)


@pytest.mark.parametrize("name", ["opencode", "crush"])
def test_a_subagent_whose_rows_are_rewritten_and_grow_keeps_both_versions(device, name):
    path = FORMATS[name].write(device, SESSION, [LAST])
    parent = {"parent_id" if name == "opencode" else "parent_session_id": SESSION}
    for turns in [FIRST], [Turn(1, "other prompt", "other reply", "other output"), LAST]:
        with closing(databases.connect(path)) as database, database:
            databases.ADD[name](database, "child", turns, **parent)
        archived = newest(device)

    assert "first reply" in archived
    assert "other reply" in archived


@pytest.mark.parametrize("name", QUICK)
def test_what_only_grows_or_is_redacted_leaves_no_second_version(device, name):
    FORMATS[name].write(device, SESSION, [Turn(1, "prompt", "reply", "né ALPHA-1")])
    device.do("document")
    FORMATS[name].write(device, SESSION, [Turn(1, "prompt", "reply", "né ALPHA-1 and more")])
    device.do("document")
    device.configure("[redaction]\npatterns = ['ALPHA-1']")
    FORMATS[name].write(device, SESSION, [Turn(1, "prompt", "reply", "né ALPHA-1 and more"), LAST])

    assert "ALPHA-1" not in newest(device)
    assert not other_versions(device)
