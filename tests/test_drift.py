import pytest

from tests import drift
from tests.rig import programs
from tests.samples.recipes import pi


def test_a_moved_store_and_other_prose_are_drift(home):
    [session] = home.add_sample("pi")
    assert not list(drift.differences(home, [session]))

    [log] = home.path.glob(".pi/agent/sessions/*/*.jsonl")
    home.write(".pi/agent/threads/new.jsonl", log.read_bytes())
    shorter = session | {"messages": session["messages"][:1]}
    moved, prose, missing = drift.differences(home, [shorter, session | {"session_id": "new"}])

    assert "threads/new.jsonl: looks like a conversation" in moved
    assert prose.startswith("the prose is")
    assert missing == "session new was not captured"


@pytest.mark.real_agent
def test_a_pinned_agent_has_not_drifted():
    programs.require("pi")
    version, found = drift.check("pi", pi, programs.AGENT_BIN)
    assert (version in (programs.ROOT / "tests/rig/package.json").read_text(), found) == (True, [])
