"""Text that leaves its session: in an export, recalled by an agent, or put back in its store."""

import pytest

from cly.publish.recall import replies
from cly.store.library import Library
from tests.ingest.redaction.secrets import AWS, GITHUB
from tests.rig.desk import Desk
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path / "home")


@pytest.mark.parametrize("suffix", ["md", "html"])
def test_export_redacts_before_it_makes_a_diff_or_shortens_a_path(device, suffix):
    transcript = ClaudeTranscript(device).user("Change it")
    edit = {"old_string": "a\npin 1234", "new_string": "a\npin 5678", "file_path": "/code/api/a.py"}
    transcript.tool("done", "Edit", edit)
    transcript.tool("done", "Read", {"file_path": "/code/api/clients/acme.txt"})
    transcript.tool("done", "Edit", edit | {"file_path": "/code/api/clients/acme.txt"})
    device.do("document")
    device.configure("[redaction]\npatterns = ['^pin \\d+', '^/code/api/clients/\\w+']\n")
    target = device / f"out.{suffix}"
    device.do("export", transcript.id, "--tools", "--format", suffix, "--output", target)
    text = target.read_text(encoding="utf-8")
    assert "REDACTED:custom" in text
    assert "Read" in text
    assert not any(secret in text for secret in ("pin 1234", "pin 5678", "acme"))


def test_erase_names_the_session_that_recalled_the_text(device, monkeypatch):
    private = device.talk("Something private")
    monkeypatch.setenv("CLY_LIBRARY_HOME", str(device.library))
    with Library.open() as library:
        recalled = replies.describe(library.find(private.id))
    asking = ClaudeTranscript(device).user("What did we do?")
    asking.tool([{"type": "text", "text": recalled}], "mcp__cly__list_sessions")
    device.talk("Something else")
    traces = device.do("erase", private.id, "--dry-run")["unreachable"]
    assert [trace for trace in traces if trace["kind"] == "recalled"] == [
        {"kind": "recalled", "session": f"claude:{private.id}", "where": f"claude:{asking.id}"}
    ]


def test_restore_and_resume_count_the_markers(device):
    transcript = ClaudeTranscript(device, directory=device.path).turn(f"Use {GITHUB}", "Yes")
    transcript.tool(f"{AWS} {GITHUB}")
    device.do("document")
    transcript.path.unlink()
    Desk(device)  # It puts a stand-in for the agent on the PATH.
    assert "3 values are redacted" in device.cly("resume", transcript.id, "--dry-run").err
    assert device.json("resume", transcript.id, "--dry-run")["session"]["redacted_values"] == 3
    for _ in range(2):  # The second time, the markers were in the source.
        [outcome] = device.do("restore", transcript.id)["sessions"]
        assert outcome["redacted_values"] == transcript.path.read_text().count("[REDACTED:") == 3
        assert any("3 values are redacted" in warning for warning in outcome["warnings"])
        transcript.user("More")
        device.do("document")
        transcript.path.unlink()
