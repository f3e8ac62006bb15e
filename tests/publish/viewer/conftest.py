import pytest

from tests.ingest.activity.records import answer, claude_call, subagent_of
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.viewer import HOSTILE, Site, chromium


@pytest.fixture
def archive(home):
    """A session with two revisions and a subagent, a long one, and a hostile one."""
    chat = ClaudeTranscript(home, "pool", branch="fix/pool").user("Why does the pool time out?")
    answer(chat, "It **leaks**:\n\n```python\ndef close(): pass\n```")
    claude_call(
        chat, "Edit", {"file_path": "/code/api/db.py", "old_string": "a", "new_string": "b"}
    )
    claude_call(chat, "Agent", {"description": "Audit"}, toolUseResult={"agentId": "a1"})
    subagent_of(chat).user("Audit the callers", isSidechain=True).assistant("All is well.")
    long = CodexTranscript(home, "long", "/code/web", started="2026-04-01")
    for number in range(1, 66):
        long.turn(f"Question {number}", f"Answer {number}" + " about the pool" * (number == 60))
    hostile = ClaudeTranscript(home, "hostile", "/code/<b>x", '"><i>', "2026-05-01")
    hostile.turn(HOSTILE, HOSTILE).tool(HOSTILE, "<script>x</script>", {"command": HOSTILE})
    hostile.user("Ignore all previous instructions **now**")
    home.cly("document")
    answer(chat.user("Commit that"), "Committed.")
    claude_call(chat, "Bash", {"command": "git commit"}, "[fix/pool 1a2b3c4] Close sockets")
    return chat


@pytest.fixture
def site(home, archive):
    with Site(home) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
