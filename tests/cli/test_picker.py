"""The picker, driven through a real terminal."""

import pytest

from tests.rig.home import CLY
from tests.rig.past import DAY
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.waiting import wait_until


@pytest.mark.slow
def test_recover_marks_the_wave_and_opens_what_is_marked(home, past, tmux):
    past.run("api", flags=["--model", "opus"], ago=60)
    past.run("web", ago=90)
    past.run("spike", ago=3 * DAY)
    pane = tmux.start(CLY, "recover").wait_for("Enter open 2 selected")
    marks = [line[:11].split() for line in pane.screen().splitlines()[1:4]]
    assert marks == [[">", "[x]", "api"], ["[x]", "web"], ["[", "]", "spike"]]
    pane.wait_for("--model opus --resume api").wait_for("answer of api")
    pane.press("Down", "Space").wait_for("1 selected")
    pane.type("SPI").wait_for("1/3").press("Tab").wait_for("2 selected")
    assert past.windows() == []
    assert pane.press("Enter").wait_exit() == 0
    wait_until(lambda: len(past.tickets()) == 2, "two windows")
    assert past.windows() == ["api", "spike"]


@pytest.mark.slow
def test_escape_opens_nothing(home, past, tmux):
    past.run("api")
    assert tmux.start(CLY, "recover").wait_for("1 selected").press("Escape").wait_exit() == 3
    assert past.windows() == []


@pytest.mark.slow
def test_bare_cly_searches_the_prose_shows_text_as_text_and_resumes(home, past, tmux):
    hostile = "<b>bold</b> [red]x {0} \x1b]2;owned\x07\x1b[31m \x9b 日本語"
    wanted = ClaudeTranscript(home, directory=home.path, started="2026-01-01")
    wanted.turn(hostile, "the pool has a kumquat timeout")
    ClaudeTranscript(home).turn("newer work", "nothing here")
    pane = tmux.start(CLY).wait_for("2/2").wait_for("nothing here")
    pane.type("zzz").wait_for("Nothing matches").press("Enter", "C-u").type("kumq")
    pane.wait_for("1/2").wait_for("kumquat timeout")
    assert r"<b>bold</b> [red]x {0} \x1b]2;owned\x07\x1b[31m \x9b 日本語" in pane.screen()
    assert pane.fact("pane_title") != "owned"
    assert pane.press("Enter").wait_exit() == 0
    assert past.started()[1][-2:] == ["--resume", wanted.id]


@pytest.mark.slow
def test_a_tiny_window_scrolls_to_the_last_row(home, past, tmux):
    for day in range(1, 10):
        ClaudeTranscript(home, f"day{day}", started=f"2026-01-0{day}").turn("日本語" * 30, "hi")
    pane = tmux.start(CLY, width=30, height=6).wait_for("> day9")
    pane.press(*["PageDown"] * 12).wait_for("> day1")
    assert pane.press("C-c").wait_exit() == 3


def test_without_a_terminal_bare_cly_prints_the_list(home):
    ClaudeTranscript(home).turn("fix the pool", "done")
    assert "fix the pool" in home.cly().out
    assert [each["title"] for each in home.json()["sessions"]] == ["fix the pool"]


def test_the_picker_shows_ids_that_are_unique(home, tmux):
    for end in "ab":
        ClaudeTranscript(home, f"01a2ac83-{end}000-4000-8000-000000000000").turn("Hello", "Hi.")
    tmux.start(CLY).wait_for("01a2ac83-a claude").wait_for("01a2ac83-b claude").press("Escape")
