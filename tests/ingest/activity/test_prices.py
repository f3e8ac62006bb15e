import json
import random
from datetime import UTC, datetime

import pytest

from cly.ingest.activity.prices import Prices, dollars
from tests.ingest.activity.records import answer, subagent_of
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

MARCH = "2026-03-01T10:00:00.000Z"
SONNET = "claude-sonnet-4-5-20250929"
CONFIG = ".config/cly/config.toml"


def cost(model, *tokens, time=MARCH):
    return Prices().cost(model, time, sum(tokens) - tokens[1], *tokens)


def costs(report, table):
    return {row["name"]: row["cost_usd"] for row in report[f"by_{table}"]}


def test_worked_example_from_each_providers_own_records(home):
    usage = {"cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 30_000}
    usage |= {"input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 10_000}}
    answer(ClaudeTranscript(home).user("Hello"), "Hi", 2000, model=SONNET, **usage)
    codex = CodexTranscript(home).record("turn_context", model="gpt-5-codex").turn("Hello", "Hi")
    usage = {"input_tokens": 101_000, "cached_input_tokens": 100_000, "output_tokens": 2000}
    codex.record("token_usage_record", response_id="r1", usage=usage)
    tokens = {"input": 101_000, "cached": 100_000, "output": 1500, "thoughts": 500}
    reply = {"id": "2", "type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens}
    messages = [each | {"timestamp": MARCH, "content": "Hi"} for each in ({"type": "user"}, reply)]
    chat = {"sessionId": "g", "startTime": MARCH, "messages": messages}
    home.write(".gemini/tmp/api/chats/session-g.json", json.dumps(chat))
    used = {"promptTokenCount": 101_000, "cachedContentTokenCount": 100_000}
    used |= {"candidatesTokenCount": 1500, "totalTokenCount": 103_000}
    reply = {"uuid": "2", "type": "assistant", "model": "qwen3-coder-plus", "usageMetadata": used}
    said = {"timestamp": MARCH, "message": {"parts": [{"text": "Hi"}]}}
    lines = (json.dumps(each | said) + "\n" for each in ({"uuid": "1", "type": "user"}, reply))
    home.write(".qwen/projects/api/chats/q.jsonl", "".join(lines))
    report = home.json("stats")
    assert costs(report, "agent") == pytest.approx(
        {
            "claude": 0.003 + 0.03 + 0.03 + 0.075 + 0.06,  # $3, $15, $0.30, $3.75 and $6
            "codex": 0.00125 + 0.02 + 0.0125,  # $1.25, $10 and $0.125
            "gemini": 0.00125 + 0.02 + 0.0125,
            "qwen": 0.00065 + 0.0065 + 0.013,  # $0.65, $3.25 and $0.13 at OpenRouter
        }
    )
    assert (report["total"]["cost_usd"], report["unpriced_models"]) == (0.28565, [])


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("kimi-k2-0905-preview", 0.0006 + 0.005 + 0.015),  # $0.60, $2.50 and $0.15
        ("grok-code-fast-1", 0.0002 + 0.003 + 0.002),  # $0.20, $1.50 and $0.02
        ("deepseek-chat", 0.00028 + 0.00084 + 0.0028),  # $0.28, $0.42 and $0.028
        ("glm-4.6", 0.0006 + 0.0044 + 0.011),  # Z.ai: $0.60, $2.20 and $0.11
        ("GLM-4.7", 0.0006 + 0.0044 + 0.011),
        ("claude-haiku-4.5", 0.001 + 0.01 + 0.01),  # as Copilot spells it: $1, $5 and $0.10
        ("anthropic/claude-haiku-4.5", 0.001 + 0.01 + 0.01),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", 0.001 + 0.01 + 0.01),
        ("llama-on-my-laptop", None),
        (None, None),
    ],
)
def test_worked_example_for_other_providers_and_spellings(model, expected):
    assert cost(model, 1000, 2000, 100_000, 0, 0) == pytest.approx(expected)


def test_costs_agree_with_the_price_librarys_own_arithmetic():
    from genai_prices import Usage, calc_price

    rng, prices = random.Random(3), Prices()
    models = [SONNET, "claude-opus-4-6", "gpt-5.4", "o3", "gemini-2.5-pro", "deepseek-chat"]
    for _ in range(300):
        model, tokens = rng.choice(models), [rng.randrange(120_000) for _ in range(5)]
        fresh, output, read, short, hour = tokens
        when = datetime.fromtimestamp(rng.randrange(1_740_000_000, 1_790_000_000), UTC)
        usage = Usage(
            input_tokens=(sent := fresh + read + short + hour),
            output_tokens=output,
            cache_read_tokens=read,
            cache_write_tokens=short + hour,
            cache_write_1h_tokens=hour,
        )
        expected = float(calc_price(usage, model, genai_request_timestamp=when).total_price)
        assert prices.cost(model, when.isoformat(), sent, *tokens) == pytest.approx(expected)


def test_long_context_price_follows_each_request_and_not_their_sum(home):
    chat = ClaudeTranscript(home).user("Hello")
    for sent in (150_000, 150_000, 250_000):
        answer(chat, "Hi", 0, model=SONNET, input_tokens=sent)
    assert home.json("stats")["total"]["cost_usd"] == 2.4  # 300,000 at $3 and 250,000 at $6


@pytest.mark.slow
def test_unpriced_is_never_zero_and_the_total_says_what_it_leaves_out(home):
    chat = answer(ClaudeTranscript(home).user("Hello"), "Hi", 100_000, model=SONNET)
    answer(chat, "Hi", model="house-7b[1m]")
    CodexTranscript(home).turn("Hello", "Hi")
    report = home.json("stats")
    assert costs(report, "model") == {SONNET: 1.5003, "house-7b[1m]": None, None: None}
    assert (report["total"]["unpriced_tokens"], report["sessions_without_tokens"]) == (110, 1)
    text = home.cly("stats", "--by", "model").out
    assert "$1.50+ at API prices" in text and "  unpriced\n" in text
    assert "110 tokens of unpriced models (house-7b[1m]) and 1 session without token" in text
    prices = '[prices]\n"*" = {input = 0, output = 0}\n"House-7B[1m]" = {input = 1e4, output = 0}'
    home.write(CONFIG, prices)
    assert costs(home.json("stats"), "model") == {SONNET: 0, "house-7b[1m]": 1, None: None}


@pytest.mark.parametrize(
    "price", ["input = 1", "input = -1\noutput = 1", "input = nan\noutput = 1"]
)
def test_a_wrong_price_is_refused(home, price):
    home.write(CONFIG, f"[prices.mine]\n{price}")
    assert home.json("stats", "--no-refresh", status=1)["code"] == "config-invalid"


@pytest.mark.slow
def test_one_session_pays_for_its_subagents_and_not_for_its_parent(home):
    parent = answer(ClaudeTranscript(home, "parent").user("Hello"), "Hi", model=SONNET)
    answer(subagent_of(parent).user("Task", isSidechain=True), "Done", model=SONNET)
    fork = ClaudeTranscript(home, "fork", started="2026-03-02")
    fork.append(parent.path.read_bytes())
    answer(fork.user("More"), "Sure", 1000, model=SONNET)
    report = home.json("stats")
    assert sum(costs(report, "session").values()) == pytest.approx(report["total"]["cost_usd"])
    for row in report["by_session"]:
        assert home.json("stats", row["name"])["total"]["cost_usd"] == row["cost_usd"]
    assert report["total"]["cost_usd"] == 0.0162
    assert "Hello" in home.cly("stats", "--by", "session").out
    assert home.json("stats", "nope", status=1)["code"] == "session-not-found"


def test_a_small_cost_is_not_shown_as_nothing():
    assert [dollars(each) for each in (0, 0.001, 1234.5)] == ["$0.00", "<$0.01", "$1,234.50"]
