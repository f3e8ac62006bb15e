import random

import pytest

from cly.restore.snapshots import shelf
from cly.restore.snapshots.relocation import Relocation, parse_mappings
from cly.store.errors import ClyError, FormatTooNew
from cly.store.library import Library
from cly.store.tree.snapshots import (
    ResumeOptions,
    SavedRun,
    Snapshot,
    SnapshotDamaged,
    decode_snapshot,
    encode_snapshot,
)
from tests.rig.fuzz import rounds

ROUNDS = rounds(300)
RECORD = SavedRun(kind="claude", directory="/caf\udce9", resume_options=ResumeOptions(("--ide",)))
SNAPSHOT = Snapshot(snapshot_id="a", created="2026-01-01T00:00:00.000Z", sessions=(RECORD,))


def test_damage_is_always_reported_as_damage():
    data, generator, refused = encode_snapshot(SNAPSHOT), random.Random(4), 0
    assert decode_snapshot("f", data) == SNAPSHOT
    for _ in range(ROUNDS):
        start = generator.randrange(len(data))
        junk = generator.choice([b"", b"null", b"[", b"\xff", b'"', b"-1"])
        try:
            decode_snapshot("f", data[:start] + junk + data[start + generator.randrange(9) :])
        except (SnapshotDamaged, FormatTooNew):
            refused += 1
    assert refused


def test_a_newer_format_is_refused():
    with pytest.raises(FormatTooNew):
        decode_snapshot("f", b'{"schema": 2}')


def test_latest_is_the_last_one_saved_whatever_the_clock_did(monkeypatch):
    with Library.open() as library:
        for time in (
            "2030-01-02T10:00:00.000Z",
            "2030-01-02T11:00:00.000Z",
            "2020-01-01T00:00:00Z",
        ):
            monkeypatch.setattr(shelf, "now", lambda time=time: time)
            shelf.save(library, [RECORD])
        found = shelf.read_shelf(library)
    chosen = ["latest", "2030-01-02", "2 Jan 2030", "2030-01-02T10"]
    assert [shelf.select(found, word).sequence for word in chosen] == [3, 2, 2, 1]
    with pytest.raises(ClyError, match="2 snapshots match"):
        shelf.select(found, "2030")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/old", "/new"),
        ("/old/a", "/new/a"),
        ("/older", "/older"),
        ("/old/deep/a", "/deep/a"),
        ("c:\\Code\\api", "/code/api"),
    ],
)
def test_a_mapping_covers_a_root_and_its_descendants(old, new):
    mappings = parse_mappings(["/old/=/new", "/old/deep=/deep", "C:\\code=/code"])
    assert Relocation(SNAPSHOT, mappings).path(old) == new
