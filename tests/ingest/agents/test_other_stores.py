"""Claude Desktop's Cowork, and the documents of the first Codex."""

import json

import pytest

from cly.ingest.agents.places import application_data
from tests.rig.transcripts import ClaudeTranscript


@pytest.mark.slow
def test_cowork_sessions_are_captured_and_their_folder_gets_no_hooks(home):
    folder = application_data(home.env) / "Claude/local-agent-mode-sessions"
    chat = ClaudeTranscript(folder / "account/team/local_1").turn("Sort my receipts", "Sorted.")
    ClaudeTranscript(folder / "account/team/local_1/outputs").turn("A working file", "Yes.")
    assert home.json("document")["warnings"] == []
    assert [session["session_id"] for session in home.sessions()] == [chat.id]
    assert home.prose(chat.id) == [("user", "Sort my receipts"), ("assistant", "Sorted.")]
    home.cly("install", "--agent", "claude")
    assert [path.name for path in folder.iterdir()] == ["account"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_document_of_the_first_codex_is_a_session(home, encoding):
    said = [("user", "Explain the café"), ("assistant", "It sells tea.")]
    items = [{"type": "message", "role": role, "content": [{"text": text}]} for role, text in said]
    items.insert(1, {"type": "function_call", "name": "shell", "arguments": "{}"})
    document = {"session": {"timestamp": "2025-04-20T09:00:00Z", "id": "first"}, "items": items}
    text = json.dumps(document, indent=2, ensure_ascii=False)
    home.write(".codex/sessions/rollout-2025-04-20-first.json", text.encode(encoding))
    home.write(".codex/sessions/rollout-2025-04-21-torn.json", text[:40])
    (problem,) = home.json("document", status=1)["problems"]
    assert problem["path"].endswith("torn.json")
    assert home.prose("codex:first") == said
    assert home.sessions()[0]["started"].startswith("2025-04-20")
