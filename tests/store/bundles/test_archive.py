"""A bundle that is damaged, unsafe or over a limit is refused as a whole."""

import tarfile

import pytest
import zstandard

from cly.store.errors import ClyError
from tests.rig.bundles import PROMPT, archive, lines, written


def with_name(name):
    return archive({"transcript.jsonl": lines(PROMPT), name: b"{}"})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tar": archive(), "ref": "0" * 64}, "hash"),
        ({"raw": zstandard.compress(archive())[:-20]}, "cut short"),
        ({"raw": b""}, "cut short"),
        ({"raw": b"\x1f\x8b not ours"}, "no cly bundle"),
        ({"tar": archive(extra=b"more")}, "more than"),
        ({"tar": archive(member={"type": tarfile.SYMTYPE, "linkname": "/etc"})}, "link"),
        ({"tar": archive(member={"type": tarfile.LNKTYPE, "linkname": "x"})}, "link"),
        ({"tar": archive(member={"name": "../x"})}, "belongs"),
        ({"tar": archive(member={"size": 1 << 40})}, "stated size"),
        ({"tar": archive(native=[{"name": "transcript.jsonl", "size": 1 << 40}])}, "limit"),
        ({"tar": with_name("subagents/../../../../settings.json")}, "leave"),
        ({"tar": with_name("/etc/x")}, "leave"),
        ({"tar": with_name("subagents\\..\\x")}, "leave"),
        ({"tar": with_name("C:x")}, "leave"),
        ({"tar": archive(session_id="../../settings")}, "id"),
        ({"tar": archive(session_id="--dangerously-skip-permissions")}, "id"),
        ({"tar": archive(agent="os")}, "only for"),
        ({"tar": archive(session_id=7)}, "manifest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_is_refused_before_anything_is_written(given, cause, offer, home):
    with pytest.raises(ClyError, match=cause) as refusal:
        offer(**given)
    assert refusal.value.code == "bundle-unreadable" and not written(home)


def test_newer_format_asks_for_an_upgrade(offer):
    with pytest.raises(ClyError) as refusal:
        offer(archive(version=2, session_id=["anything"]))
    assert refusal.value.code == "format-too-new"


def test_limits_on_expansion_and_on_one_line(offer, monkeypatch):
    bomb = archive({"transcript.jsonl": bytes(3 << 20)})
    monkeypatch.setattr("cly.store.bundles.archive.MOST_LINE_BYTES", 2 << 20)
    with pytest.raises(ClyError, match="a line of over"):
        offer(bomb)
    monkeypatch.setenv("CLY_BUNDLE_MAX_BYTES", "1000000")
    with pytest.raises(ClyError, match="limit is 1,000,000"):
        offer(bomb)
