import json
import uuid

import pytest

from tests.ingest.activity.records import answer, subagent_of, token_count
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def counts(tally):
    return tuple(tally[key] for key in ("sessions", "messages", "requests", "total_tokens"))


def total(home, *options):
    return counts(home.json("stats", *options)["total"])


@pytest.mark.slow
def test_usage_that_is_repeated_under_one_id_counts_once_at_its_largest(home):
    chat = ClaudeTranscript(home).user("Hello")
    answer(chat, "One", output=1, identity="msg_1", cache_read_input_tokens=7)
    chat.tool("padding " * 40_000)  # so that the repeat lies on another page
    answer(chat, "Two", output=30, identity="msg_1", cache_read_input_tokens="7")
    figures = home.json("stats")["total"]
    assert counts(figures) == (1, 3, 1, 137)
    assert (figures["output_tokens"], figures["cache_read_tokens"]) == (30, 7)


@pytest.mark.slow
def test_copied_history_counts_for_the_original_and_subagents_for_their_parent(home):
    parent = answer(ClaudeTranscript(home).user("Hello"), "Hi")
    answer(subagent_of(parent).user("Task", isSidechain=True), "Done")
    fork = ClaudeTranscript(home, "zfork", "/code/web", started="2026-03-02")
    fork.append(parent.path.read_bytes().replace(b"/code/api", b"/code/web"))
    answer(fork.user("More"), "Sure", model="other")
    report = home.json("stats")
    assert counts(report["total"]) == (2, 4, 3, 330)
    by = {
        key: {row["name"]: row["total_tokens"] for row in report[f"by_{key}"]}
        for key in ("day", "model", "project", "agent")
    }
    assert by == {
        "day": {"2026-03-01": 220, "2026-03-02": 110},
        "model": {"claude-test": 220, "other": 110},
        "project": {"/code/api": 220, "/code/web": 110},
        "agent": {"claude": 330},
    }
    assert total(home, "--since", "2026-03-02") == (1, 2, 1, 110)


@pytest.mark.slow
def test_both_sides_of_a_diverged_session_share_their_start(home):
    chat = answer(ClaudeTranscript(home).user("Hello"), "Hi")
    start = chat.path.read_bytes()
    answer(chat.user("Left"), "L")
    home.cly("document")
    chat.path.write_bytes(start)
    answer(chat.user("Right"), "R")
    assert total(home) == (1, 6, 3, 330)
    assert len(home.sessions()) == 2


@pytest.mark.parametrize("has_turn_ids", [True, False])
def test_older_codex_repeats_totals_and_forks_by_copying(home, has_turn_ids):
    def turn(chat, number):
        identity = {"turn_id": str(uuid.uuid4())} if has_turn_ids else {}
        chat.record("turn_context", model="gpt-test", **identity)
        token_count(chat, number - 1)  # The rate limits changed; nothing was used.
        return token_count(chat.turn(f"Ask {number}", f"Answer {number}"), number)

    parent = turn(turn(CodexTranscript(home), 1), 2)
    turn(CodexTranscript(home, started="2026-03-03"), 1)  # Unrelated, with the very same totals.
    fork = CodexTranscript(home, started="2026-03-05", forked_from_id=parent.id)
    for line in parent.path.read_bytes().splitlines():
        fork.append(json.loads(line) | {"timestamp": fork.tick()})
    turn(fork, 3)
    figures = home.json("stats")
    assert counts(figures["total"]) == (3, 8, 4, 440)
    assert figures["total"]["cache_read_tokens"] == 160
    assert [row["name"] for row in figures["by_model"]] == ["gpt-test"]


def test_days_are_local(home):
    answer(ClaudeTranscript(home, started="2026-03-01T23:30").user("Hello"), "Hi")
    assert home.json("stats", env={"TZ": "JST-9"})["by_day"][0]["name"] == "2026-03-02"


@pytest.mark.slow
def test_recorded_stores_of_every_agent(home):
    names = ("claude", "codex", "gemini", "qwen", "opencode", "copilot", "pi", "kimi", "kimi_cli")
    for name in names:
        home.add_sample(name)
    tokens = {row["name"]: row["total_tokens"] for row in home.json("stats")["by_agent"]}
    # Each request was for 110 tokens. Kimi has two stores.
    expected = dict.fromkeys(names[:-1], 330) | {"claude": 440, "qwen": 440, "kimi": 660}
    assert tokens == expected
    hits = home.json("search", "--tools", "db.py", "--limit", "50", "--no-refresh")["hits"]
    assert {hit["agent"] for hit in hits if hit["role"] == "tool"} == set(names[:-1])
    assert "all tokens" in home.cly("stats", "--by", "model", "--no-refresh").out


def test_empty_library_is_not_created(home):
    assert home.cly("stats", "--no-refresh").out == "No sessions.\n"
    assert not home.library.exists()


def test_an_advisors_tokens_count_once_for_its_own_model(home):
    steps = [{"type": "message", "input_tokens": 100, "output_tokens": 10}]
    steps += [{"type": "advisor_message", "input_tokens": 900, "output_tokens": 90, "model": "big"}]
    chat = ClaudeTranscript(home).user("Hello")
    for block in ("One", "Two"):
        answer(chat, block, identity="msg_1", iterations=steps)
    by_model = {row["name"]: row["total_tokens"] for row in home.json("stats")["by_model"]}
    assert by_model == {"claude-test": 110, "big": 990}


def test_requests_count_apart_where_a_gateway_gives_them_all_one_id(home):
    for day in ("2026-03-01", "2026-03-02"):
        chat = ClaudeTranscript(home, started=day).user("Hello")
        answer(answer(chat, "Two blocks", identity="relay"), "of one answer", identity="relay")
        answer(chat.tool("ok"), "After a call", identity="relay", input_tokens=200)
        answer(chat.user("Again"), "After a prompt", identity="relay", input_tokens=200)
    assert total(home)[2:] == (6, 2 * (110 + 210 + 210))


def test_a_days_figures_are_the_same_when_the_period_starts_on_that_day(home):
    parent = CodexTranscript(home).turn("Hello", "Hi")
    fork = CodexTranscript(home, started="2026-03-05", forked_from_id=parent.id)
    fork.turn("Hello", "Hi").turn("More", "Sure")
    assert counts(home.json("stats")["by_day"][-1]) == (1, 2, 0, 0)
    assert total(home, "--since", "2026-03-05") == (1, 2, 0, 0)
