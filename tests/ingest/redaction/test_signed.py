import json

import pytest

from cly.ingest.redaction import Redactor
from tests.ingest.redaction.secrets import GITHUB

TEXT = {"type": "text", "text": "Done."}
THINKING = {"type": "thinking", "thinking": f"Use {GITHUB}", "signature": "c2ln"}
CLEAN = THINKING | {"thinking": "No secret."}
SUMMARY = [{"type": "summary_text", "text": GITHUB}]
MARKER = "[REDACTED:github-token]"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([THINKING], []),
        ([THINKING, TEXT], [TEXT]),
        ([CLEAN, THINKING, THINKING], [CLEAN]),
        ([{"type": "thinking", "thinking": GITHUB, "thinkingSignature": "x"}, TEXT], [TEXT]),
        ([{"text": GITHUB, "thought": True, "thoughtSignature": "x"}, TEXT], [TEXT]),
        ({"type": "reasoning", "summary": SUMMARY, "encrypted_content": "x"}, {"type": "other"}),
        (
            {"type": "reasoning", "text": GITHUB, "metadata": {"anthropic": {"signature": "x"}}},
            {"type": "reasoning", "text": "", "metadata": {}},
        ),
        (
            {"functionCall": {"args": {"c": GITHUB}}, "thoughtSignature": "x"},
            {
                "functionCall": {"args": {"c": MARKER}},
                "thoughtSignature": "skip_thought_signature_validator",
            },
        ),
        (
            {"content": "Done.", "reasoningText": GITHUB, "reasoningOpaque": "x"},
            {"content": "Done.", "reasoningText": "", "reasoningOpaque": ""},
        ),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_a_sealed_block_that_holds_a_secret_is_dropped(before, after, separators):
    def line(content):
        return json.dumps({"content": content, "n": 1}, separators=separators).encode() + b"\n"

    counts = {}
    clean = Redactor().json(line(before), counts)
    assert clean.replace(b" ", b"") == line(after).replace(b" ", b"")
    assert counts["signed-reasoning"] == counts["github-token"] >= 1


def test_a_secret_elsewhere_leaves_the_block_alone():
    line = json.dumps([CLEAN, {"signature": "def f()", "text": GITHUB}]).encode()
    assert Redactor().json(line, {}) == line.replace(GITHUB.encode(), MARKER.encode())


def test_unsigned_reasoning_is_only_edited():
    line = json.dumps([THINKING | {"signature": ""}]).encode()
    assert Redactor().json(line, {}) == line.replace(GITHUB.encode(), MARKER.encode())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("claude", ".claude/projects/*/*.jsonl"),
        ("codex", ".codex/sessions/**/*.jsonl"),
        ("gemini", ".gemini/tmp/*/chats/*.jsonl"),
        ("pi", ".pi/agent/sessions/*/*.jsonl"),
    ],
)
def test_the_real_agent_resumes_a_redacted_transcript(home, agents, model, agent, files):
    model.script["Plan it"] = f"[[think Secretly use {GITHUB}]] [[say The plan is ready]]"
    session = agents.turn(agent, "Plan it")
    [transcript] = home.path.glob(files)
    counts = {}
    transcript.write_bytes(Redactor().json(transcript.read_bytes(), counts))
    assert counts

    agents.turn(agent, "Go ahead", resume=session)

    sent = max(model.asked("Go ahead"), key=lambda request: len(request.text))
    assert "The plan is ready" in sent.text
    assert GITHUB not in sent.text
    if agent in ("claude", "codex"):
        assert "Secretly" not in sent.text
        items = sent.body.get("messages") or sent.body["input"]
        assert all(item.get("content") != [] and item.get("type") != "other" for item in items)
