import json
import zipfile

import pytest

from cly.ingest.importing.files import import_files
from tests.ingest.importing.conftest import said, statuses


def node(parent, role, second, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    time = second and 1791369000.5 + second
    message = {
        "author": {"role": role},
        "create_time": time,
        "content": content,
        "recipient": "all",
    }
    return {"parent": parent, "message": message | fields}


HIDDEN = {"is_visually_hidden_from_conversation": True}
IMAGE = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://a"}
CHATGPT = {
    "title": "Pools",
    "create_time": 1791369000.5,
    "update_time": 1791369900,
    "conversation_id": "6710-chatgpt",
    "mapping": {
        "root": {"parent": None, "message": None},
        "system": node("root", "system", None, "Be brief"),
        "about": node("system", "user", None, "I live in Oslo", metadata=HIDDEN),
        "again": node("ask", "assistant", 9, "Second try", metadata={"model_slug": "gpt-5"}),
        "ask": node("about", "user", 1, IMAGE, "Why?", kind="multimodal_text"),
        "thought": node("ask", "assistant", 2, "Hmm", kind="thoughts"),
        "call": node("thought", "assistant", 3, "search('pool')", recipient="web"),
        "result": node("call", "tool", 4, "Results"),
        "answer": node("result", "assistant", None, "It leaks. \ue200cite\ue202turn0search1\ue201"),
        "voice": node(
            "again", "user", 10, {"content_type": "audio_transcription", "text": "Thanks"}
        ),
    },
}
BLOCKS = [
    {"type": "thinking", "thinking": "Hmm"},
    {"type": "text", "text": "Let me look."},
    {"type": "tool_result", "content": [{"type": "text", "text": "Results"}]},
    {"type": "text", "text": "It leaks."},
]
CLAUDE_AI = {
    "uuid": "6710-claude",
    "name": "Pools",
    "created_at": "2026-10-07T10:30:00.500000Z",
    "chat_messages": [
        {"sender": "human", "text": "Why?", "attachments": [{"extracted_content": "A file"}]},
        {"sender": "assistant", "text": "Hmm Let me look. It leaks.", "content": BLOCKS},
        {"sender": "assistant", "text": "", "content": []},
    ],
}
EXPECTED = {
    "chatgpt": [
        ("user", "Why?"),
        ("assistant", "It leaks."),
        ("assistant", "Second try"),
        ("user", "Thanks"),
    ],
    "claude-ai": [("user", "Why?"), ("assistant", "Let me look.\n\nIt leaks.")],
}


@pytest.mark.parametrize("form", ["export.zip", "export", "export/conversations-000.json"])
@pytest.mark.parametrize(("agent", "value"), [("chatgpt", CHATGPT), ("claude-ai", CLAUDE_AI)])
def test_an_export_gives_exactly_what_was_said(home, library, form, agent, value):
    files = {"conversations-000.json": [value], "user.json": {"email": "a@example.com"}}
    with zipfile.ZipFile(home / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            home.write(f"export/{name}", json.dumps(content))
            archive.writestr(f"export/{name}", json.dumps(content))
            archive.writestr(f"__MACOSX/export/._{name}", b"\0\5")

    assert statuses(import_files(library, [str(home / form)])) == ["new"]

    session = library.find(f"{agent}:6710").session
    assert (session.title, session.started) == ("Pools", "2026-10-07T10:30:00.500Z")
    assert said(library, "6710") == EXPECTED[agent]
    assert statuses(import_files(library, [str(home / form)])) == ["unchanged"]


def test_a_long_chatgpt_conversation_needs_no_deep_recursion(take):
    mapping = {str(n): node(str(n - 1), "user", None, "go on") for n in range(3000)}
    assert take(CHATGPT | {"mapping": mapping}).sessions[0].message_count == 3000
