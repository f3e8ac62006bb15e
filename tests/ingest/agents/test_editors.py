"""What is prose in the chats that editors and their extensions keep."""

from contextlib import closing

import pytest

from tests.ingest.agents import archive, databases, formats
from tests.ingest.agents.archive import OTHER, SESSION, TURNS, only_session, prose, spoken
from tests.ingest.agents.formats import EMPTY_CHAT, FORMATS, chat_path, chat_request


def chat_log(home, *changes):
    whole = {"kind": 0, "v": EMPTY_CHAT}
    return formats.log(home, chat_path(home, f"{SESSION}.jsonl"), [whole, *changes])


def test_copilot_chat_keeps_an_edited_request_and_takes_the_last_title(home):
    first, second = (chat_request(t) | {"response": [{"value": t.reply}]} for t in TURNS[:2])
    chat_log(
        home,
        {"kind": 2, "k": ["requests"], "v": [first]},
        {"kind": 1, "k": ["customTitle"], "v": "Draft"},
        {"kind": 2, "k": ["requests"], "i": 0},
        {"kind": 2, "k": ["requests"], "v": [chat_request(TURNS[1])]},
        {"kind": 1, "k": ["requests", 0, "response"], "v": second["response"]},
        {"kind": 1, "k": ["requests", 0, "result", "metadata"], "v": {}},
        {"kind": 3, "k": ["inputState"]},
        {"kind": 1, "k": ["customTitle"], "v": "Pool"},
    )
    entry = only_session()
    assert prose(entry) == spoken(TURNS[:2])
    assert (entry.session.title, entry.session.directory) == ("Pool", formats.DIRECTORY)
    assert (entry.session.model, entry.session.unknown_records) == ("gpt-5", {})


def test_copilot_chat_joins_a_passage_and_leaves_out_what_nobody_typed(home):
    questions = [{"id": "a", "type": "singleSelect"}, {"id": "b", "type": "singleSelect"}]
    answers = {"a": {"selectedValue": "Five"}, "b": {"freeformValue": "Ask Bo first."}}
    response = [
        {"value": "Look at "},
        {"kind": "inlineReference", "inlineReference": {"path": "/code/db.py"}},
        {"value": ".\n```\n"},
        {"kind": "textEditGroup"},
        {"value": "\n```\n"},
        {"kind": "progressMessage", "content": {"value": "HIDDEN"}},
        {"kind": "markdownContent", "content": {"value": "Which size?"}},
        {"kind": "questionCarousel", "questions": questions, "data": answers},
    ]
    image = {"variableData": {"variables": [{"kind": "image", "value": "AAAA"}]}}
    requests = [
        chat_request(TURNS[0]) | image | {"message": {"text": ""}, "response": response},
        chat_request(TURNS[1]) | {"isSystemInitiated": True, "response": [{"value": "It ended."}]},
        chat_request(TURNS[2]) | {"confirmation": "Continue"},
    ]
    chat_log(home, {"kind": 2, "k": ["requests"], "v": requests})
    assert prose(only_session()) == [
        ("user", "[Image]"),
        ("assistant", "Look at `db.py`."),
        ("assistant", "Which size?"),
        ("user", "Ask Bo first."),
        ("assistant", "It ended."),
    ]


def test_a_copilot_chat_is_one_session_as_document_log_and_compacted_log(home):
    chat_log(home, {"kind": 1, "k": ["inputState"], "v": {"inputText": "Never sent"}})
    formats.document(home, databases.editor(home, "Code") / "settings.json", {"requests": [{}]})
    report = archive.run()
    assert (report.sessions, report.warnings) == ([], [])
    chat_path(home, f"{SESSION}.jsonl").unlink()

    FORMATS["copilot_chat_document"].write(home, SESSION, TURNS[:1])
    archive.run()
    FORMATS["copilot_chat"].write(home, SESSION, TURNS[:2])
    archive.run()
    requests = [chat_request(t) | {"response": formats.chat_response(t)} for t in TURNS]
    compacted = [{"kind": 0, "v": EMPTY_CHAT | {"requests": requests}}]
    formats.log(home, chat_path(home, f"{SESSION}.jsonl"), compacted)
    assert prose(only_session()) == spoken(TURNS)


@pytest.mark.parametrize("name", ["copilot_chat", "copilot_chat_document", "roo", "kilo_task"])
def test_an_excluded_project_stays_out(home, name):
    home.configure(f'[exclude]\ndirectories = ["{formats.DIRECTORY}"]\n')
    FORMATS[name].write(home, SESSION, TURNS)
    assert (archive.run().skipped, archive.entries()) == (1, [])


def test_a_roo_subtask_is_listed_only_if_a_person_wrote_in_it(home):
    for task, turns in ((SESSION, TURNS[:1]), (OTHER, TURNS[:2])):
        item = FORMATS["roo"].write(home, task, turns).with_name("history_item.json")
        formats.document(home, item, {"parentTaskId": "above"})
    archive.run()
    assert [session["session_id"] for session in home.sessions()] == [OTHER]
    assert home.prose(OTHER) == spoken(TURNS[:2])[1:]


@pytest.mark.parametrize("key", ["", ".7a1b"])
def test_the_project_of_a_closed_cursor_tab_is_excluded(home, key):
    databases.cursor_editor(home, SESSION, TURNS)
    databases.cursor_editor(home, OTHER, TURNS)
    workspace = databases.cursor_database(home, "workspaceStorage/1")
    pane = {f"workbench.panel.aichat.view.{SESSION}": {"collapsed": False}}
    with closing(databases.connect(workspace)) as database, database:
        key = f"workbench.panel.composerChatViewPane{key}"
        databases.insert(database, "ItemTable", key=key, value=pane)
    home.write(workspace.with_name("workspace.json"), '{"folder": "file:///home/alice/secret"}')
    home.configure('[exclude]\ndirectories = ["/home/alice/secret"]\n')
    assert only_session().session.session_id == OTHER
