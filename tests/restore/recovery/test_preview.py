"""Titles and last words of histories that are too long to read whole."""

from contextlib import closing

import pytest

from cly.ingest.redaction import Redactor
from cly.restore.recovery.preview import read_preview
from tests.ingest.agents.databases import connect, opencode
from tests.ingest.agents.formats import Turn
from tests.rig.transcripts import ClaudeTranscript

TURNS = [Turn(n, f"question {n}", f"answer {n}", "output " * 4000) for n in range(100)]
LAST = tuple(
    said for turn in TURNS[-3:] for said in (("user", turn.prompt), ("assistant", turn.reply))
)


def test_a_long_log_gives_its_first_prompt_and_its_last_words(home):
    log = ClaudeTranscript(home)
    for turn in TURNS:
        log.user(turn.prompt).tool(turn.output).assistant(turn.reply)
    assert read_preview("claude", log.id, str(log.path), Redactor.configured()) == (
        "question 0",
        LAST,
    )


def test_a_long_session_in_a_database_gives_its_title_and_its_last_words(home):
    path = opencode(home, "ses_a", TURNS)
    assert read_preview("opencode", "ses_a", str(path), Redactor.configured()) == ("Pool", LAST)


@pytest.mark.slow
def test_ps_sees_a_new_title_in_a_database_that_has_not_grown(home, past):
    path = opencode(home, "ses_a", TURNS[:1])
    place = {"directory": str(home.path), "store": str(path.parent)}
    past.event("start", process="5000000:1:earlier", agent="opencode", session_id="ses_a", **place)
    titles = [past.sessions("--all")["ses_a"]["title"]]
    with closing(connect(path)) as database:
        for title in ("Lake", "Pond"):
            with database:
                database.execute("UPDATE session SET title = ?", [title])
            titles.append(past.sessions("--all")["ses_a"]["title"])
    assert titles == ["Pool", "Lake", "Pond"]


def test_a_title_cache_that_holds_sizes_is_rebuilt(home, past):
    size = past.run("api").path.stat().st_size
    (home.state / "titles-1.json").write_text(f'{{"claude:api": [{size}, "stale"]}}')
    assert past.sessions()["api"]["title"] == "about api"
    assert "stale" not in (home.state / "titles-1.json").read_text()
