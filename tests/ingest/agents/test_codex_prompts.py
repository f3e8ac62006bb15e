"""What is typed and said in Codex beside plain messages, and what its app adds."""

import json

import pytest

from tests.ingest.agents.test_claude import read
from tests.rig.transcripts import CodexTranscript

BROWSER = '<in-app-browser-context source="ui">\n# In app browser:\n- x\n</in-app-browser-context>'
NOTES = (
    '<response-annotations>\n[{"text": "quoted", "annotation": "why?"}]\n</response-annotations>'
)
REPLY = '<send_user_message_question_reply>[{"answer": "Do it"}]</send_user_message_question_reply>'


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ("\n# Files mentioned by the user:\n\n## a: /a\n\n## My request:\nDo it\n", "Do it"),
        ("# In app browser:\n- Current URL: x\n\n## My request for Codex:\nDo it", "Do it"),
        (f"\n{BROWSER}\n\n## My request:\nDo it", "Do it"),
        (f"# Files mentioned by the user:\n\n{BROWSER}\n\n## My request:\nDo it", "Do it"),
        (f"# Response annotations:\n{NOTES}\n\n## My request:\nDo it", "why?\n\nDo it"),
        ("# Diff comments:\n\n## Comment 1\nComment:\nDo it\n\n## My request:\n", "Do it"),
        (REPLY, "Do it"),
        ("# Notes\nmine\n## My request:\nDo it", None),
        ("# Steps:\n1. Do it", None),
    ],
)
def test_the_apps_context_is_not_prose(home, prompt, typed):
    assert read(CodexTranscript(home).user(prompt))[1] == [typed or prompt]


def test_images_leave_markers_and_a_plan_is_the_assistants(home):
    chat = CodexTranscript(home)
    chat.record("event_msg", type="user_message", message="", images=["data:image/png;base64,AA"])
    content = [{"type": "local_image", "path": "/a.png"}, {"type": "text", "text": "this"}]
    for item in ({"type": "UserMessage", "content": content}, {"type": "Plan", "text": "# A\n"}):
        chat.record("event_msg", type="item_completed", item=item | {"id": item["type"]})
    chat.item("assistant", "<proposed_plan>\n# A\n</proposed_plan>")
    assert read(chat)[1] == ["[Image]", "this\n\n[Image]", "# A"]


def test_a_carried_plan_gives_the_title(home):
    chat = CodexTranscript(home).user("PLEASE IMPLEMENT THIS PLAN:\n# Gift cards\n1. Redeem")
    assert read(chat)[0].title == "Gift cards"


def test_only_free_text_in_a_question_dialog_is_prose(home):
    questions = [{"id": "a", "options": [{"label": "Red"}]}, {"id": "pin", "isSecret": True}]
    given = {
        "a": ["Red", "user_note: but dark"],
        "b": ["None of the above", "user_note: none"],
        "c": ["typed in the app"],
        "d": ["Red"],
        "pin": ["user_note: 1234"],
    }
    output = json.dumps({"answers": {key: {"answers": value} for key, value in given.items()}})
    chat = CodexTranscript(home).user("Ask")
    for name in ("request_user_input", "some_other_tool"):
        arguments = json.dumps({"questions": questions})
        chat.record(
            "response_item", type="function_call", name=name, call_id=name, arguments=arguments
        )
        read(chat)
        chat.record("response_item", type="function_call_output", call_id=name, output=output)
    assert read(chat)[1] == ["Ask", "but dark\n\nnone\n\ntyped in the app"]
