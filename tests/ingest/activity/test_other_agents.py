"""Tool calls and tokens of the agents that the tests do not run each time."""

from functools import partial

import pytest

from cly.ingest.activity import native
from cly.ingest.activity.extractor import Call, Result
from tests.ingest.activity.unrecorded import EDITED, OUTPUT, WITH_CALLS
from tests.ingest.agents import archive

WRITERS = WITH_CALLS | {"kilo": partial(WITH_CALLS["roo"], extension="kilocode.kilo-code")}


def outputs_by_command():
    entry = archive.only_session()
    copy, session = archive.native(entry), entry.session
    events = [
        event
        for name, part in native.parts(session).items()
        for event in native.events_of(session.agent, name, part, copy[name], {})
    ]
    results = {event.id: event.text for event in events if isinstance(event, Result)}
    return {e.command: results.get(e.id) for e in events if isinstance(e, Call) and e.command}


def tokens(home):
    total = home.json("stats")["total"]
    return total["input_tokens"], total["output_tokens"]


@pytest.mark.parametrize(
    "sample, requests",
    [("opencode_2", 3), ("kilo", 3), ("omp", 3), ("openclaw", 3), ("vibe", 3), ("crush", 1)],
)
def test_the_command_and_tokens_of_a_recorded_session(home, sample, requests):
    home.add_sample(sample)
    home.configure('[stores]\ncrush = ["~/code"]\n')
    assert OUTPUT in outputs_by_command()["cat db.py"]
    assert tokens(home) == (100 * requests, 10 * requests)


@pytest.mark.parametrize("agent", WRITERS)
def test_the_command_edit_and_tokens_of_a_written_session(home, agent):
    WRITERS[agent](home)
    assert outputs_by_command() == {"cat db.py": OUTPUT}
    assert tokens(home) == (200, 20)
    assert [each["agent"] for each in home.json("list", "--file", EDITED)["sessions"]] == [agent]
