import json

import pytest

from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def listed(home, *arguments, **options):
    return [s["session_id"] for s in home.json("list", *arguments, **options)["sessions"]]


@pytest.mark.slow
def test_list_covers_this_repository_with_its_worktrees(home):
    repository, worktree = home / "api", home / "elsewhere/fix"
    identity = ["-c", "user.name=t", "-c", "user.email=t@t"]
    home.run("git", "init", "-q", repository)
    home.run("git", *identity, "commit", "--allow-empty", "-m", "x", cwd=repository)
    home.run("git", "worktree", "add", worktree, cwd=repository)
    places = {
        "top": repository,
        "below": repository / "src",
        "tree": worktree,
        "sibling": home / "api-2",
    }
    for name, directory in places.items():
        ClaudeTranscript(home, name, directory).turn("a", "b")

    assert (
        set(listed(home, cwd=repository))
        == set(listed(home, cwd=worktree))
        == {"top", "below", "tree"}
    )
    assert set(listed(home)) == set(listed(home, "--all", cwd=repository)) == set(places)


@pytest.mark.slow
def test_list_and_search_take_the_same_filters(home):
    ClaudeTranscript(home, "old", "/code/web", "fix/x", "2025-01-01").turn("needle", "b")
    CodexTranscript(home, "new", "/code/api", "main", "2026-02-01").turn("needle", "b")

    assert listed(home) == ["new", "old"]
    assert listed(home, "--limit", "1") == ["new"]
    cases = {
        "--agent=codex": "new",
        "--branch=fix/x": "old",
        "--dir=/code/web/": "old",
        "--since=2026-01-01": "new",
    }
    for option, expected in cases.items():
        assert listed(home, option) == [expected]
        assert [hit["session_id"] for hit in home.json("search", "needle", option)["hits"]] == [
            expected
        ]


@pytest.mark.slow
def test_listed_ids_are_long_enough_to_name_a_session(home):
    for session_id in ("0123456789-a", "0123456789-b"):
        ClaudeTranscript(home, session_id).turn(session_id, "b")
    CodexTranscript(home, "0123456789-a").turn("from codex", "b")

    names = [line.split()[0] for line in home.cly("list").out.splitlines()[1:]]

    assert sorted(names) == ["0123456789-b", "claude:0123456789-a", "codex:0123456789-a"]
    assert home.prose("codex:01")[0] == ("user", "from codex")
    assert home.json("show", "0123", status=1)["code"] == "session-ambiguous"
    assert home.json("show", "%", status=1)["code"] == "session-not-found"


@pytest.mark.slow
def test_log_and_diff_follow_one_session(home):
    transcript = ClaudeTranscript(home, "s").turn("one", "two")
    home.cly("document")
    ClaudeTranscript(home).turn("unrelated", "b")
    home.cly("document")
    transcript.turn("three", "four\nlines")
    home.cly("document")

    assert len(home.json("log")["commits"]) == 3
    newest, oldest = home.json("log", "s")["commits"]
    assert (newest["message_count"], oldest["message_count"]) == (4, 2)
    assert len(home.prose("s", "--at", oldest["commit"][:7])) == 2
    assert [line for line in home.cly("diff", "s").out.splitlines() if line[0] == "+"] == [
        "+three",
        "+four",
        "+lines",
    ]
    backwards = home.json("diff", "s", "HEAD", oldest["commit"])["changes"]
    assert [change["change"] for change in backwards] == ["removed", "removed"]
    assert home.json("show", "s", "--at", "HEAD~9", status=1)["code"] == "commit-not-found"


@pytest.mark.slow
def test_escape_sequences_never_reach_the_terminal(home):
    hostile = "needle \x1b]0;title\x07 \x9b31m \x7f \r over"
    ClaudeTranscript(home, "s", directory="/code/\x1b[2J").turn(hostile, hostile)
    commands = [
        ["list"],
        ["show", "s"],
        ["show", "s", "--native"],
        ["search", "needle"],
        ["diff", "s"],
    ]

    outputs = [home.cly(*command).out for command in commands]
    outputs += [home.cly("show", "s", "--json").out, home.git("log", "-p")]

    for output in outputs:
        assert "needle" in output
        assert not set(output) & set("\x1b\x07\x9b\x7f\r")
    assert json.loads(outputs[-2])["session"]["messages"][0]["content"] == hostile


def test_terminal_gets_colour_and_a_pager(home, tmux):
    ClaudeTranscript(home, "s").turn("question", "the **answer**")
    pane = tmux.start(
        "sh", "-c", "cly show s; cly search answer; read _", env={"PAGER": "sed s/^/paged:/"}
    )
    pane.wait_for("paged:the **answer**")
    pane.wait_for("assistant: the **answer**")
    assert "\x1b[33manswer" in tmux("capture-pane", "-p", "-e", "-t", pane.name)
