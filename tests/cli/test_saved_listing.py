"""The options of `cly list --remote`."""

from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def test_saved_sessions_are_narrowed_like_archived_ones(home):
    ClaudeTranscript(home, "old", "/code/api/db", started="2026-01-01").turn("One", "Yes")
    CodexTranscript(home, "mid", "/code/api", started="2026-02-01").turn("Two", "Yes")
    ClaudeTranscript(home, "new", "/code/api-old", started="2026-03-01").turn("Three", "Yes")
    home.cly("save", "--all")

    for options, ids, total in [
        (["--agent", "claude"], ["new", "old"], 2),
        (["--since", "2026-01-15"], ["new", "mid"], 2),
        (["--dir", "/code/api", "--limit", "1"], ["mid"], 2),
    ]:
        found = home.json("list", "--remote", *options)
        assert ([each["session_id"] for each in found["sessions"]], found["total"]) == (ids, total)

    unmatched = home.cly("list", "--remote", "--agent", "gemini", "--file", "db.py")
    assert unmatched.out.startswith("Nothing that matches is saved")
    assert "has no effect on a store" in unmatched.err
