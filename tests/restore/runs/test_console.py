from cly.restore.runs.console import match_screen
from cly.restore.runs.fold import Run
from cly.restore.runs.histories import recent_prose
from tests.rig.transcripts import ClaudeTranscript

PROMPT = "Why does the connection pool time out when the nightly export is running?"
ANSWER = "The **export** holds every connection for its whole run, so requests wait for one."


def test_console_text_binds_only_a_unique_conversation_of_that_directory(home):
    run = Run(process="", agent="claude", store=str(home / ".claude"), directory="/code/api")
    screen = f"│ > {PROMPT[:30]}\n│ {PROMPT[30:]}\n● {ANSWER.replace('**', '')}"
    wanted = ClaudeTranscript(home).turn("hi", "hello").turn(PROMPT, ANSWER)
    ClaudeTranscript(home).turn(PROMPT, "Something quite different, and long enough to count too.")
    ClaudeTranscript(home, directory="/code/web").turn(PROMPT, ANSWER)
    assert match_screen(screen, recent_prose(run)) == wanted.id
    assert match_screen("> hi\n● hello", recent_prose(run)) is None
    ClaudeTranscript(home).turn(PROMPT, ANSWER)  # a fork
    assert match_screen(screen, recent_prose(run)) is None
