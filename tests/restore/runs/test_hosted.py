import pytest

from cly.restore.runs import log
from cly.store.system.process_identity import this_process
from tests.rig.transcripts import CodexTranscript


@pytest.fixture(autouse=True)
def discovery(home):
    home.env["CLY_NATIVE_DISCOVERY"] = "1"


def window(desk, *flags):
    desk.spawn(desk.home / "bin/codex", *flags, terminal=True)


def hosted(home, event="hosted", cwd="code/api", session_id=None):
    """Record what the hook does when Codex's daemon, here this process, runs it."""
    session_id = session_id or CodexTranscript(home, directory=home / cwd).turn("hello", "hi").id
    place = {"directory": str(home / cwd), "store": str(home / ".codex")}
    log.append(event, process=str(this_process()), agent="codex", session_id=session_id, **place)
    return session_id


def held(desk):
    return sorted(run["session_id"] or "" for run in desk.running())


@pytest.mark.slow
def test_a_snapshot_reopens_the_session_that_ps_knows_of_a_plain_codex(home, desk):
    window(desk, "--model", "m")
    session_id = hosted(home)
    assert [one["session_id"] for one in home.json("ps")["sessions"]] == held(desk) == [session_id]
    home.cly("snapshot")
    assert home.json("snapshot", "restore")["sessions"][0]["status"] == "active"
    desk.crash()
    home.cly("snapshot", "restore")
    assert {"resume", session_id, "--model"} <= set(desk.starts(2)[1].arguments)


def test_only_a_conversation_that_the_window_can_hold_is_taken(home, desk):
    window(desk)
    hosted(home, cwd="code/web")
    hosted(home, "released", session_id=hosted(home))
    assert held(desk) == [""]


@pytest.mark.slow
def test_windows_in_one_directory_are_matched_only_if_they_would_reopen_alike(home, desk):
    window(desk)
    window(desk)
    ids = [hosted(home), hosted(home)]
    assert held(desk) == sorted(ids)
    window(desk, "--dangerously-bypass-approvals-and-sandbox")
    assert held(desk) == ["", "", ""]
