import json

import pytest
from markdown_it import MarkdownIt

from tests.ingest.activity.records import claude_call, subagent_of
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.viewer import HOSTILE


@pytest.mark.slow
def test_json_can_be_imported_elsewhere(home, other_home):
    ClaudeTranscript(home, "one").turn("Héllo \x85\u202e\x1b", "Hi\r\nthere")
    CodexTranscript(home, "two").turn("a", "b")
    single = home.cly("export", "one", "--format", "json").out
    assert json.loads(single)["session_id"] == "one"
    both = home.json("export", "one", "two", "-o", "both.json")
    other_home.cly("document", "import", both["path"])
    assert [other_home.prose(x) for x in ("one", "two")] == [home.prose(x) for x in ("one", "two")]
    assert home.json("export", "two")["content"].startswith("# a\n")


@pytest.mark.slow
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


def test_markdown_is_judged_as_it_is_written_and_at_any_depth(home):
    ClaudeTranscript(home, "one").turn("a\r\r    <script>x</script>", "> " * 30 + "<img src=x>")
    renderer = MarkdownIt("commonmark", {"maxNesting": 100})
    rendered = renderer.render(home.cly("export", "one").out)
    assert "<script" not in rendered and "<img" not in rendered
    assert "&lt;img src=x&gt;" in rendered


@pytest.mark.slow
def test_secret_that_colour_codes_split_is_redacted(home):
    tail = "a1B2c3D4e5" * 3 + "f6G7h8"
    chat = ClaudeTranscript(home, "one").turn("a", "b")
    claude_call(
        chat, "Bash", {"command": "grep --color=always"}, f"\x1b[01;31mghp_\x1b[m\x1b[K{tail}"
    )
    for form in ("md", "json", "html"):
        text = home.cly("export", "one", "--format", form, "--tools").out
        assert tail not in text and "[REDACTED:github-token]" in text


def test_stdout_gets_utf8_in_any_locale(home):
    ClaudeTranscript(home, "one").turn("Café 🙂", "b")
    out = home.cly("export", "one", "--format", "json", env={"PYTHONIOENCODING": "cp1252"}).out
    assert json.loads(out)["title"] == "Café 🙂"


@pytest.mark.slow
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
    assert home.json("export", "--all", "-o", "-", status=2)["code"] == "usage"
    assert home.json("export", "one", "-o", "one.HTM")["format"] == "html"
    assert home.json("export", status=2)["code"] == "usage"
