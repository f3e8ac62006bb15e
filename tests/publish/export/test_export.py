import json
import random

from markdown_it import MarkdownIt

from cly.ingest.activity.calls import CallRow
from cly.publish.conversation import all_turns
from cly.store.model import Message
from tests.ingest.activity.records import claude_call, subagent_of
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.viewer import HOSTILE


def test_json_can_be_imported_elsewhere(home, other_home):
    ClaudeTranscript(home, "one").turn("Héllo \x85\u202e\x1b", "Hi\r\nthere")
    CodexTranscript(home, "two").turn("a", "b")
    single = home.cly("export", "one", "--format", "json").out
    assert json.loads(single)["session_id"] == "one"
    both = home.json("export", "one", "two", "-o", "both.json")
    other_home.cly("document", "import", both["path"])
    assert [other_home.prose(x) for x in ("one", "two")] == [home.prose(x) for x in ("one", "two")]
    assert home.json("export", "two")["content"].startswith("# a\n")


def test_rules_added_after_the_capture_apply_everywhere(home):
    secret = "acme-" + "7" * 60
    chat = ClaudeTranscript(home, "one", f"/code/{secret}", secret)
    chat.turn(f"{'word ' * 12}{secret}", secret)
    claude_call(chat, "Bash", {"command": "x" * 180 + f" {secret}"}, "y" * 19_980 + f" {secret}")
    subagent_of(chat).user(f"{'word ' * 20}{secret}", isSidechain=True).assistant(secret)
    home.cly("document")
    home.configure("[redaction]\npatterns = ['acme-7{60}']")
    for form in ("md", "json", "html"):
        text = home.cly("export", "one", "--format", form, "--tools", "--no-refresh").out
        assert "acme-7" not in text
        assert "REDACTED" in text and "yyyy" in text and "ubagent" in text
    assert "yyyy" not in home.cly("export", "one", "--format", "html", "--no-tools").out


def test_markdown_fences_what_a_renderer_would_run_or_fetch(home):
    chat = ClaudeTranscript(home, "one").turn(HOSTILE, "```\nnever closed")
    chat.turn("```\n<script>x</script>\n```", "![a][r]").turn("[r]: http://127.0.0.1:9/", "**ok**")
    rendered = MarkdownIt("commonmark").render(home.cly("export", "one").out)
    assert not any(tag in rendered for tag in ("<script", "<img", "<iframe", "<svg", "<a "))
    assert "<strong>ok</strong>" in rendered


def test_site_replaces_only_its_own_files(home):
    ClaudeTranscript(home, "one").turn("First", "a")
    CodexTranscript(home, "two").turn("Second", "b")
    home.cly("export", "--all")
    page = home / "cly-site/sessions/codex/2026-03/two.html"
    assert "Second" in page.read_text()
    note = home.write("cly-site/CNAME", "mine")
    home.cly("export", "--all", "--agent", "claude")
    assert not page.exists() and note.exists()
    assert "Second" not in (home / "cly-site/index.html").read_text()
    assert home.json("export", "--all", "-o", ".", status=1)["code"] == "output-unusable"
    assert home.json("export", "nope", status=1)["code"] == "session-not-found"
    assert home.json("export", status=2)["code"] == "usage"


def test_each_call_is_shown_once_and_after_its_message():
    class Calls:
        def between(self, start, end, subagent):
            return [call for call in calls if start <= call.time < (end or "~")]

    rng = random.Random(2)
    for length in (1, 49, 50, 51, 100, 175):
        messages = [Message(str(n), "user", f"2{n:03}0", "") for n in range(length)]
        times = sorted(f"2{rng.randrange(length):03}{rng.randrange(2)}" for _ in range(200))
        calls = [CallRow("", time, *[None] * 12) for time in ["1", *times, ""]]
        turns = list(all_turns(messages, Calls()))
        assert [turn.message for turn in turns] == messages
        assert [call for turn in turns for call in turn.calls] == calls
        placed = [(turn.position, call.time) for turn in turns for call in turn.calls]
        assert all(position == int(time[1:4]) for position, time in placed[1:-1])
