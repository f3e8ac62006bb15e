"""Sessions of the agents that have no recorded sample, each with a command, an edit and tokens.

Each runs `cat db.py`, writes `pool.py`, and makes two requests of 100 and 10 tokens.
"""

import json
from contextlib import closing

from tests.ingest.agents import databases, formats
from tests.ingest.agents.archive import SESSION, TURNS

OUTPUT = "POOL_SIZE = 5"
EDITED = f"{formats.DIRECTORY}/pool.py"


def roo(home, extension="rooveterinaryinc.roo-cline"):
    counts = json.dumps({"tokensIn": 130, "tokensOut": 10, "cacheReads": 30})
    shown = [
        {"say": "text", "text": "Size the pool."},
        {"say": "api_req_started", "text": counts},
        {"ask": "command", "text": "cat db.py"},
        {"ask": "command_output", "text": "POOL"},
        {"say": "command_output", "text": OUTPUT},
        {"say": "api_req_started", "text": counts},
        {"ask": "tool", "text": json.dumps({"tool": "newFileCreated", "path": "pool.py"})},
    ]
    folder = formats.task_folder(home, extension, SESSION)
    formats.document(home, folder / "history_item.json", {"workspace": formats.DIRECTORY})
    timed = [entry | {"ts": TURNS[0].ms + n} for n, entry in enumerate(shown)]
    formats.document(home, folder / "ui_messages.json", timed)


def copilot_chat(home):
    call = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": "c"}
    running = {"commandLine": {"original": "cat db.py"}}
    ended = running | {"terminalCommandOutput": {"text": OUTPUT}}
    edit = {"kind": "textEditGroup", "uri": {"path": EDITED}}
    first, second = map(formats.chat_request, TURNS[:2])
    first["result"] = {"metadata": {"promptTokens": 100, "outputTokens": 10}}
    response = ["requests", 1, "response"]
    changes = [
        {"kind": 0, "v": formats.EMPTY_CHAT | {"requests": [first]}},
        {"kind": 2, "k": ["requests"], "v": [second]},
        {"kind": 2, "k": response, "v": [call | {"toolSpecificData": running}]},
        {"kind": 1, "k": ["requests", 1, "completionTokens"], "v": 4},
        {"kind": 2, "k": response, "v": [call | {"toolSpecificData": ended}, edit], "i": 0},
        {"kind": 1, "k": ["requests", 1, "promptTokens"], "v": 100},
        {"kind": 1, "k": ["requests", 1, "completionTokens"], "v": 10},
    ]
    formats.log(home, formats.chat_path(home, f"{SESSION}.jsonl"), changes)


def goose(home):
    path = databases.goose(home, SESSION, TURNS[:1], accumulated_input_tokens=260)
    calls = {
        "developer__shell": {"command": "cat db.py"},
        "developer__text_editor": {"command": "write", "path": EDITED},
    }
    with closing(databases.connect(path)) as database, database:
        for name, arguments in calls.items():
            call = {"status": "success", "value": {"name": name, "arguments": arguments}}
            result = {"status": "success", "value": [formats.text(OUTPUT)]}
            asked = {"type": "toolRequest", "id": name, "toolCall": call}
            answered = {"type": "toolResponse", "id": name, "toolResult": result}
            databases.add_goose_message(database, SESSION, "assistant", [asked])
            databases.add_goose_message(database, SESSION, "user", [answered])
            counts = {"input_tokens": 130, "output_tokens": 10, "cache_read_tokens": 30}
            databases.insert(database, "usage_ledger", session_id=SESSION, **counts)


WITH_CALLS = {"roo": roo, "copilot-chat": copilot_chat, "goose": goose}
