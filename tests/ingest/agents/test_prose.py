"""What each agent writes that looks like conversation and is not, and the other way round."""

import json

import pytest

from tests.ingest.agents import archive
from tests.ingest.agents.formats import muse_event, text


def read(agent, name, content, **more):
    """Messages as `U:text` and `A:text`, and the facts."""
    files = {}
    for file, value in {name: content, **more}.items():
        if file.endswith(".jsonl"):
            value = "".join(json.dumps(record) + "\n" for record in value)
        files[file] = (value if isinstance(value, str) else json.dumps(value)).encode()
    messages, facts = archive.parse(agent, files)
    assert archive.parse(agent, files, archive.lines) == (messages, facts)
    first = {m.id: m for m in reversed(messages)}
    return [f"{m.role[0].upper()}:{m.content}" for m in messages if first[m.id] is m], facts


def asked(identity, *parts, **fields):
    return {"id": identity, "type": "user", "content": [{"text": part} for part in parts], **fields}


def answered(identity, content):
    return {"id": identity, "type": "gemini", "content": content}


def test_gemini_keeps_what_was_typed_and_what_was_rewound():
    said, facts = read(
        "gemini",
        "chat.jsonl",
        [
            asked("1", "EXPANDED", displayContent=[{"text": "/review db.py"}]),
            asked("2", "Please continue.", displayContent=[{"text": "/review db.py"}]),
            answered("3", "Fine."),
            {"$rewindTo": "1"},
            asked("4", "Here is the user's editor context as a JSON object. {}"),
            asked("5", "See @a", "\n--- Content from referenced files ---", "BODY"),
            {"id": "6", "type": "error", "content": "[API Error]"},
            {"id": "7", "type": "user", "content": "/stats model"},
            asked("8", "<session_context> is a tag", "<hook_context>HOOK</hook_context>"),
            {"$set": {"summary": "A review"}},
        ],
    )
    assert said == ["U:/review db.py", "A:Fine.", "U:See @a", "U:<session_context> is a tag"]
    assert facts.title == "A review"


@pytest.mark.parametrize("as_lines", [True, False])
def test_gemini_compression_repeats_nothing(as_lines):
    again = [
        asked("5", "SUMMARY"),
        answered("6", [{"text": "Got it. Thanks for the additional context!"}]),
        asked("7", "continue"),
        answered("8", [{"text": "Two."}]),
    ]
    before = [
        asked("1", "continue"),
        answered("2", "One."),
        asked("3", "continue"),
        answered("4", "Two."),
    ]
    after = [{"$set": {"messages": again}}, asked("9", "continue"), answered("10", "Two.")]
    later = [asked("11", "LATER SUMMARY"), answered("12", again[1]["content"])]
    after += [*later * as_lines, {"$set": {"messages": later}}]
    said, _ = read("gemini", "chat.jsonl", before + again * as_lines + after)
    assert said == ["U:continue", "A:One.", "U:continue", "A:Two.", "U:continue", "A:Two."]


def test_qwen_goes_by_its_markers():
    def user(said, **fields):
        return {"type": "user", "message": {"parts": [{"text": said}]}, **fields}

    def system(**payload):
        return {"type": "system", "systemPayload": payload}

    said, facts = read(
        "qwen",
        "chat.jsonl",
        [
            system(rawCommand="/stats", sentToModel=False),
            user("Hello", forkedFrom={"sessionId": "parent"}),
            system(rawCommand="/review x", sentToModel=True),
            user("EXPANDED"),
            user("NOTICE", subtype="notification", provenance="system"),
            user("WRAPPED", subtype="mid_turn_user_message", systemPayload={"displayText": "Stop"}),
            {"type": "assistant", "message": {"content": [text("As Claude Code writes it.")]}},
            system(customTitle="Named"),
        ],
    )
    assert said == ["U:Hello", "U:/review x", "U:Stop", "A:As Claude Code writes it."]
    assert (facts.title, facts.forked_from) == ("Named", "parent")


def test_copilot_leaves_out_skills_autopilot_and_subagents():
    events = [
        {"type": "user.message", "data": {"content": "Hello"}},
        {"type": "user.message", "data": {"content": "SKILL", "source": "skill-pdf"}},
        {"type": "user.message", "data": {"content": "GO ON", "isAutopilotContinuation": True}},
        {"type": "assistant.message", "agentId": "1", "data": {"content": "SUB"}},
        {"type": "assistant.message", "data": {"content": "SUB", "parentToolCallId": "1"}},
        {"type": "novel.thing", "data": {"content": {}}},
    ]
    said, facts = read(
        "copilot", "events.jsonl", events, **{"workspace.yaml": "name: 'It''s: ok'\n"}
    )
    assert (said, facts.title, facts.unknown_records) == (
        ["U:Hello"],
        "It's: ok",
        {"novel.thing": 1},
    )


def test_pi_undoes_expansions():
    bodies = [
        {"role": "user", "content": '<skill name="pdf" location="/s">\nBODY\n</skill>\n\nread it'},
        {"role": "user", "content": '<file name="/a/b.py">\nBODY\n</file>\nExplain'},
        {"role": "bashExecution", "command": "ls", "output": "OUTPUT"},
        {"role": "custom", "content": "EXTENSION"},
    ]
    entries = [
        {"type": "session", "parentSession": "/s/2026-01-01T00-00-00-000Z_parent.jsonl"},
        *({"type": "message", "message": body} for body in bodies),
        {"type": "compaction", "summary": "SUMMARY"},
        {"type": "session_info", "name": "Named"},
    ]
    said, facts = read("pi", "session.jsonl", entries)
    assert said == ["U:/skill:pdf read it", "U:@/a/b.py Explain"]
    assert (facts.title, facts.forked_from) == ("Named", "parent")


def test_kimi_code_goes_by_origin():
    skill = {"kind": "skill_activation", "skillName": "pdf", "skillArgs": "a.pdf"}
    origins = [
        skill | {"trigger": "user-slash"},
        skill | {"trigger": "model-tool"},
        {"kind": "shell_command"},
        {"kind": "compaction_summary"},
        {"kind": "user", "skillActivations": [{}]},
    ]
    content = [text("BODY"), text("typed")]
    bodies = [{"role": "user", "content": content, "origin": origin} for origin in origins]
    records = [{"type": "context.append_message", "message": body} for body in bodies]
    said, facts = read("kimi", "main.jsonl", records, **{"state.json": "{torn"})
    assert said == ["U:/skill:pdf a.pdf", "U:typed"]
    assert facts.unknown_records == {"unreadable state.json": 1}


def test_kimi_cli_without_a_wire_reads_its_rotated_contexts(home):
    [expected] = home.add_sample("kimi_cli")
    next(home.path.glob(".kimi/sessions/*/*/wire.jsonl")).unlink()
    entry = archive.only_session()
    assert "context_1.jsonl" in archive.native(entry)
    assert archive.prose(entry) == [(m["role"], m["content"]) for m in expected["messages"]]


def test_muse_prefers_the_displayed_prompt_and_opens_frames():
    steer = {"kind": "inbox_item_queued", "payload": {"prompt": "Stop"}}
    framed = muse_event("5", "s", {"kind": "assistant_message_committed", "text": "Stopped."})
    said, _ = read(
        "muse",
        "session.jsonl",
        [
            muse_event("1", "s", {"kind": "started", "prompt": "EXPANDED"}),
            muse_event("2", "s", {"kind": "user_prompt_display", "text": "[Image 1] What?"}),
            muse_event("3", "s", steer | {"source": {"source": "user_steer"}}),
            muse_event("4", "s", steer | {"source": {"source": "scheduled"}}),
            {"retained_frame": "x", "children": [{"record_json": json.dumps(framed)}]},
        ],
    )
    assert said == ["U:[Image 1] What?", "U:Stop", "A:Stopped."]


def test_cursor_keeps_an_abandoned_branch_but_no_copies():
    values = {
        "composerData:c": {"fullConversationHeadersOnly": [{"bubbleId": "1"}, {"bubbleId": "2"}]},
        "bubbleId:c:1": {"type": 1, "text": "Go"},
        "bubbleId:c:2": {"type": 1, "text": "Task finished", "isSimulatedMsg": True},
        "bubbleId:c:3": {"type": 1, "text": "Go"},
        "bubbleId:c:4": {"type": 2, "text": "Abandoned."},
    }
    rows = [{"row": {"key": key, "value": value}} for key, value in values.items()]
    assert read("cursor", "rows.jsonl", rows)[0] == ["U:Go", "A:Abandoned."]


@pytest.mark.parametrize("zone, time", [("+3", "10:11"), ("-3:30", "16:41"), ("", "13:11")])
def test_cursor_transcripts_date_their_prompts(zone, time):
    tag = f"<timestamp>Tuesday, Jul 21, 2026, 1:11 PM (UTC{zone})</timestamp>"
    line = {"role": "user", "message": {"content": f"{tag}\n<user_query>Go</user_query>"}}
    [message], _ = archive.parse("cursor", {"transcript.jsonl": json.dumps(line).encode()})
    assert (message.content, message.time) == ("Go", f"2026-07-21T{time}:00.000Z")


def test_cline_leaves_out_errors_summaries_and_notices():
    notice = "<mode_notice>The user switched.</mode_notice>"
    messages = [
        {"role": "user", "content": f'<user_input mode="act">{notice}\nGo</user_input>'},
        {"role": "assistant", "content": "ERROR", "metadata": {"displayRole": "error"}},
        {"role": "user", "content": "SUMMARY", "metadata": {"kind": "compaction_summary"}},
    ]
    assert read("cline", "messages.json", {"messages": messages})[0] == ["U:Go"]
    shown = [
        {"ts": 1, "say": "task", "text": "Go"},
        {"ts": 2, "ask": "followup", "text": '{"question": "Where?"}'},
    ]
    assert read("cline", "ui_messages.json", shown)[0] == ["U:Go", "A:Where?"]


def test_aider_tells_its_own_lines_from_a_reply():
    start = "# aider chat started at 2026-09-21 14:13:20\n\n"
    lint = "> Applied edit  \n> ## Running: flake8\n\nerror on line 2  \n"
    said, facts = read(
        "aider",
        "history.md",
        f"{start}#### Fix  \n####   \n####  it  \n\nDone.\n\n{lint}\nAgain.\n",
    )
    assert said == ["U:Fix\n\n it", "A:Done.", "A:Again."]
    assert facts.started.startswith("2026-09-2")
    fenced = "Run:\n```\n> out\n#### in\n```"
    said, _ = read("aider", "history.md", f"{start}#### Trimmed\n\n{fenced}\n\n> Tokens: 1\n")
    assert said == ["U:Trimmed", f"A:{fenced}"]
