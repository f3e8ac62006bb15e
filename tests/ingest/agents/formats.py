"""Writers of small stores in every format that cly reads, for the tests and the benchmark.

Each takes a home, a session id and all turns so far, and writes what the agent would have. Beside
the prose it writes reasoning, tool output and injected text, which hold the word HIDDEN.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import md5

from tests.ingest.agents import databases
from tests.ingest.agents.databases import DIRECTORY

REASONING, INJECTED = "HIDDEN reasoning", "HIDDEN instructions"


@dataclass
class Turn:
    number: int
    prompt: str
    reply: str
    output: str = "HIDDEN tool output"

    @property
    def ms(self):
        return 1_790_000_000_000 + self.number * 60_000

    @property
    def time(self):
        return datetime.fromtimestamp(self.ms / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


@dataclass
class Format:
    name: str
    agent: str
    write: Callable


FORMATS = {
    "opencode": Format("opencode", "opencode", databases.opencode),
    "opencode_files": Format("opencode_files", "opencode", databases.opencode_files),
    "opencode_2": Format("opencode_2", "opencode", databases.opencode_2),
    "kilo": Format("kilo", "kilo", databases.kilo),
    "crush": Format("crush", "crush", databases.crush),
    "goose": Format("goose", "goose", databases.goose),
    "openclaw": Format("openclaw", "openclaw", databases.openclaw),
    "cursor_editor": Format("cursor_editor", "cursor", databases.cursor_editor),
}


def writes(agent):
    def register(write):
        FORMATS[write.__name__] = Format(write.__name__, agent, write)
        return write

    return register


def log(home, path, records):
    lines = [json.dumps(record, ensure_ascii=False, separators=(",", ":")) for record in records]
    return home.write(path, "\n".join(lines) + "\n")


def document(home, path, value):
    return home.write(path, json.dumps(value, ensure_ascii=False, indent=2))


def text(value):
    return {"type": "text", "text": value}


def blocks(turn):
    """A turn as (role, content) in the shape of Anthropic's API."""
    return [
        ("user", [text(turn.prompt)]),
        ("assistant", [{"type": "thinking", "thinking": REASONING}]),
        ("user", [{"type": "tool_result", "content": turn.output}]),
        ("assistant", [text(turn.reply)]),
    ]


@writes("claude")
def claude(home, session, turns):
    common = {"sessionId": session, "cwd": DIRECTORY}
    records = [
        common
        | {"type": role, "uuid": f"{t.number}-{n}", "timestamp": t.time}
        | {"message": {"role": role, "content": content}}
        for t in turns
        for n, (role, content) in enumerate(blocks(t))
    ]
    return log(home, f".claude/projects/-home-alice-code-api/{session}.jsonl", records)


@writes("codex")
def codex(home, session, turns):
    records = [(turns[0], "session_meta", {"id": session, "cwd": DIRECTORY})]
    for t in turns:
        records += [
            (t, "event_msg", {"type": "user_message", "message": t.prompt}),
            (t, "response_item", {"type": "function_call_output", "output": t.output}),
            (t, "event_msg", {"type": "agent_message", "message": t.reply}),
        ]
    lines = [{"timestamp": t.time, "type": kind, "payload": body} for t, kind, body in records]
    return log(
        home, f".codex/sessions/2026/09/21/rollout-2026-09-21T14-13-20-{session}.jsonl", lines
    )


def gemini_messages(turns):
    for t in turns:
        call = {"thoughts": [{"description": REASONING}], "toolCalls": [{"result": t.output}]}
        yield {
            "id": f"u{t.number}",
            "timestamp": t.time,
            "type": "user",
            "content": [{"text": t.prompt}],
        }
        yield {
            "id": f"g{t.number}",
            "timestamp": t.time,
            "type": "gemini",
            "content": t.reply,
        } | call


@writes("gemini")
def gemini(home, session, turns):
    if not (home / ".gemini/tmp/api/.project_root").exists():
        home.write(".gemini/tmp/api/.project_root", DIRECTORY)
    header = {"sessionId": session, "projectHash": "0", "startTime": turns[0].time}
    path = f".gemini/tmp/api/chats/session-2026-09-21T14-13-{session[:8]}.jsonl"
    return log(home, path, [header, *gemini_messages(turns)])


@writes("gemini")
def gemini_document(home, session, turns, root=".gemini"):
    chat = {"sessionId": session, "startTime": turns[0].time, "messages": [*gemini_messages(turns)]}
    return document(home, f"{root}/tmp/api/chats/session-2026-09-21T14-13-{session[:8]}.json", chat)


@writes("qwen")
def qwen_document(home, session, turns):
    return gemini_document(home, session, turns, ".qwen")


@writes("qwen")
def qwen(home, session, turns):
    records = [
        {"uuid": f"{kind}{t.number}", "timestamp": t.time, "type": kind, "cwd": DIRECTORY}
        | {"message": {"parts": parts}}
        for t in turns
        for kind, parts in (
            ("user", [{"text": t.prompt}]),
            ("tool_result", [{"functionResponse": {"response": t.output}}]),
            ("assistant", [{"text": REASONING, "thought": True}, {"text": t.reply}]),
        )
    ]
    return log(home, f".qwen/projects/-home-alice-code-api/chats/{session}.jsonl", records)


@writes("copilot")
def copilot(home, session, turns):
    events = [(turns[0], "session.start", {"sessionId": session, "context": {"cwd": DIRECTORY}})]
    for t in turns:
        events += [
            (t, "user.message", {"content": t.prompt, "transformedContent": INJECTED}),
            (t, "tool.execution_complete", {"result": {"content": t.output}}),
            (t, "assistant.message", {"content": t.reply, "reasoningText": REASONING}),
        ]
    records = [
        {"type": kind, "data": data, "id": f"e{n}", "timestamp": t.time}
        for n, (t, kind, data) in enumerate(events)
    ]
    home.write(
        f".copilot/session-state/{session}/workspace.yaml", f"updated_at: {turns[-1].time}\n"
    )
    return log(home, f".copilot/session-state/{session}/events.jsonl", records)


@writes("pi")
def pi(home, session, turns):
    path = f".pi/agent/sessions/--api--/2026-09-21T14-13-20-000Z_{session}.jsonl"
    return log(home, path, databases.pi_entries(session, turns))


@writes("omp")
def omp(home, session, turns):
    title = {"type": "title", "v": 1, "title": "Pool", "pad": " " * 200}
    path = f".omp/agent/sessions/-code-api/2026-09-21T14-13-20-000Z_{session}.jsonl"
    return log(home, path, [title, *databases.pi_entries(session, turns)])


@writes("openclaw")
def openclaw_file(home, session, turns):
    path = f".openclaw/agents/main/sessions/{session}.jsonl"
    return log(home, path, databases.pi_entries(session, turns))


@writes("kimi")
def kimi(home, session, turns):
    records = [{"type": "metadata", "protocol_version": "1.5"}]
    for t in turns:
        for said, kind in ((t.prompt, "user"), (INJECTED, "injection")):
            body = {"role": "user", "content": [text(said)], "origin": {"kind": kind}}
            records.append({"type": "context.append_message", "message": body, "time": t.ms})
        events = [
            {"type": "step.begin"},
            {"type": "content.part", "part": {"type": "think", "think": REASONING}},
            {"type": "content.part", "uuid": f"a{t.number}", "part": text(t.reply[:3])},
            {"type": "content.part", "uuid": f"b{t.number}", "part": text(t.reply[3:])},
            {"type": "tool.result", "result": {"output": t.output}},
        ]
        records += [{"type": "context.append_loop_event", "event": e, "time": t.ms} for e in events]
    folder = f".kimi-code/sessions/wd_api/{session}"
    document(home, f"{folder}/state.json", {"workDir": DIRECTORY, "updatedAt": turns[-1].ms})
    return log(home, f"{folder}/agents/main/wire.jsonl", records)


def kimi_cli_folder(home, session):
    document(home, ".kimi/kimi.json", {"work_dirs": [{"path": DIRECTORY}]})
    return f".kimi/sessions/{md5(DIRECTORY.encode()).hexdigest()}/{session}"


@writes("kimi")
def kimi_wire(home, session, turns):
    records = [
        {"timestamp": t.ms / 1000, "message": {"type": kind, "payload": payload}}
        for t in turns
        for kind, payload in (
            ("TurnBegin", {"user_input": t.prompt}),
            ("ContentPart", {"type": "think", "think": REASONING}),
            ("ToolResult", {"return_value": {"output": t.output}}),
            ("ContentPart", text(t.reply[:3])),
            ("ContentPart", text(t.reply[3:])),
        )
    ]
    return log(home, f"{kimi_cli_folder(home, session)}/wire.jsonl", records)


@writes("kimi")
def kimi_context(home, session, turns):
    records = [{"role": "_system_prompt", "content": INJECTED}]
    for t in turns:
        records += [
            {"role": "user", "content": t.prompt},
            {"role": "user", "content": [text(f"<system>{INJECTED}</system>")]},
            {"role": "tool", "content": [text(t.output)]},
            {
                "role": "assistant",
                "content": [{"type": "think", "think": REASONING}, text(t.reply)],
            },
        ]
    return log(home, f"{kimi_cli_folder(home, session)}/context.jsonl", records)


def muse_event(identity, stream, event, ms=1_790_000_000_000):
    envelope = {
        "id": identity,
        "stream": {"kind": "session", "id": stream},
        "recorded_at": ms * 1000,
    }
    return envelope | {
        "payload_type": "runtime.session",
        "payload": {"kind": "run", "event": event},
    }


@writes("muse")
def muse(home, session, turns):
    metadata = {"kind": "metadata", "record": {"workspace_root": DIRECTORY}}
    first = {"payload_type": "runtime.session.metadata", "payload": metadata}
    records = [muse_event("m", session, {}) | first]
    for t in turns:
        events = [
            (session, {"kind": "started", "prompt": t.prompt}),
            ("subagent", {"kind": "started", "prompt": INJECTED}),
            (session, {"kind": "reasoning_committed", "text": REASONING}),
            (session, {"kind": "tool_result_batch_committed", "results": [{"text": t.output}]}),
            (session, {"kind": "assistant_message_committed", "text": t.reply}),
        ]
        records += [muse_event(f"{t.number}-{n}", *pair, t.ms) for n, pair in enumerate(events)]
    return log(home, f".local/share/muse/sessions/2026/09/21/{session}/session.jsonl", records)


@writes("antigravity")
def antigravity(home, session, turns):
    metadata = f"<ADDITIONAL_METADATA>\n{INJECTED}\n</ADDITIONAL_METADATA>"
    steps = [
        {"source": source, "type": kind, "created_at": t.time, "content": content}
        for t in turns
        for source, kind, content in (
            (
                "USER_EXPLICIT",
                "USER_INPUT",
                f"<USER_REQUEST>\n{t.prompt}\n</USER_REQUEST>\n{metadata}",
            ),
            ("SYSTEM", "SYSTEM_MESSAGE", INJECTED),
            ("MODEL", "RUN_COMMAND", t.output),
            ("MODEL", "PLANNER_RESPONSE", t.reply),
        )
    ]
    path = f".gemini/antigravity-cli/brain/{session}/.system_generated/logs/transcript.jsonl"
    return log(home, path, [step | {"step_index": n} for n, step in enumerate(steps)])


def cursor_query(turn):
    return (
        f"<attached_files>{INJECTED}</attached_files>\n<user_query>\n{turn.prompt}\n</user_query>"
    )


@writes("cursor")
def cursor(home, session, turns):
    records = [
        {"role": role, "message": {"content": content}}
        for t in turns
        for role, content in (
            ("user", [text(cursor_query(t))]),
            ("assistant", [text(t.reply), {"type": "tool_use", "input": {"contents": t.output}}]),
        )
    ]
    return log(home, f".cursor/projects/api/agent-transcripts/{session}/{session}.jsonl", records)


@writes("cursor")
def cursor_text(home, session, turns):
    pieces = [
        f"user:\n{cursor_query(t)}\n\nassistant:\n[Thinking] {REASONING}\n[Tool result] Shell\n  "
        + t.output.replace("\n", "\n  ")
        + f"\n{t.reply}\n\n"
        for t in turns
    ]
    return home.write(f".cursor/projects/api/agent-transcripts/{session}.txt", "".join(pieces))


@writes("cline")
def cline(home, session, turns):
    messages = []
    for t in turns:
        typed = [text(f'<user_input mode="act">{t.prompt}</user_input>')]
        for role, content in [("user", typed), *blocks(t)[1:]]:
            messages.append(
                {"id": f"m{len(messages)}", "role": role, "content": content, "ts": t.ms}
            )
        reminder = {"role": "user", "content": [text(INJECTED)], "metadata": {"userRunSpan": 0}}
        messages.append(reminder)
    folder = f".cline/data/sessions/{session}"
    document(home, f"{folder}/{session}.json", {"cwd": DIRECTORY})
    return document(home, f"{folder}/{session}.messages.json", {"messages": messages})


def task_entries(turns):
    return [
        {"ts": t.ms, "type": "say", "say": kind, "text": said}
        for t in turns
        for kind, said in (
            ("user_feedback" if t.number else "text", t.prompt),
            ("reasoning", REASONING),
            ("command_output", t.output),
            ("completion_result", t.reply),
        )
    ]


@writes("cline")
def cline_task(home, session, turns):
    root = databases.editor(home, "Code") / "globalStorage/saoudrizwan.claude-dev"
    names = {session, *(folder.name for folder in root.glob("tasks/*"))}
    index = [{"id": name, "cwdOnTaskInitialization": DIRECTORY} for name in names]
    document(home, root / "state/taskHistory.json", index)
    return document(home, root / f"tasks/{session}/ui_messages.json", task_entries(turns))


def task_folder(home, extension, session):
    return databases.editor(home, "Code") / "globalStorage" / extension / "tasks" / session


@writes("roo")
def roo(home, session, turns):
    folder = task_folder(home, "rooveterinaryinc.roo-cline", session)
    document(home, folder / "history_item.json", {"id": session, "workspace": DIRECTORY})
    return document(home, folder / "ui_messages.json", task_entries(turns))


@writes("kilo")
def kilo_task(home, session, turns):
    folder = task_folder(home, "kilocode.kilo-code", session)
    told = text(f"<environment_details># Current Workspace Directory ({DIRECTORY}) Files\ndb.py")
    document(home, folder / "api_conversation_history.json", [{"role": "user", "content": [told]}])
    return document(home, folder / "ui_messages.json", task_entries(turns))


def chat_request(turn):
    """A request of Copilot Chat, without its response."""
    attached = {"variables": [{"kind": "file", "value": INJECTED}]}
    asked = {
        "requestId": f"request_{turn.number}",
        "timestamp": turn.ms,
        "modelId": "copilot/gpt-5",
    }
    return asked | {"message": {"text": turn.prompt}, "variableData": attached}


def chat_response(turn):
    call = {"kind": "toolInvocationSerialized", "toolCallId": f"c{turn.number}", "toolId": "read"}
    return [
        {"kind": "thinking", "value": REASONING},
        call | {"resultDetails": {"output": [{"value": turn.output}]}},
        {"value": turn.reply},
    ]


def chat_path(home, name):
    folder = databases.editor(home, "Code") / "workspaceStorage/1"
    if not (folder / "workspace.json").exists():
        document(home, folder / "workspace.json", {"folder": f"file://{DIRECTORY}"})
    return folder / "chatSessions" / name


EMPTY_CHAT = {"version": 3, "responderUsername": "GitHub Copilot", "requests": []}


@writes("copilot-chat")
def copilot_chat_document(home, session, turns):
    requests = [chat_request(t) | {"response": chat_response(t)} for t in turns]
    return document(home, chat_path(home, f"{session}.json"), EMPTY_CHAT | {"requests": requests})


@writes("copilot-chat")
def copilot_chat(home, session, turns):
    changes = [{"kind": 0, "v": EMPTY_CHAT}]
    for place, t in enumerate(turns):
        response = ["requests", place, "response"]
        changes += [
            {"kind": 1, "k": ["inputState"], "v": {"inputText": "HIDDEN draft"}},
            {"kind": 2, "k": ["requests"], "v": [chat_request(t)]},
            {"kind": 2, "k": response, "v": [{"value": t.reply[:2]}]},
            {"kind": 2, "k": response, "v": chat_response(t), "i": 0},
        ]
    return log(home, chat_path(home, f"{session}.jsonl"), changes)


@writes("goose")
def goose_file(home, session, turns):
    records = [{"working_dir": DIRECTORY, "description": "Pool"}]
    for turn, role, content, metadata in databases.goose_messages(turns):
        said = {"role": role, "created": turn.ms // 1000, "content": content}
        records.append(said | {"metadata": metadata})
    return log(home, f".local/share/goose/sessions/{session}.jsonl", records)


def vibe_meta(session):
    config = {"active_model": "devstral", "mcp_servers": [{"env": {"A": databases.LOGIN}}]}
    return {
        "session_id": session,
        "environment": {"working_directory": DIRECTORY},
        "config": config,
    }


def vibe_messages(turns):
    for t in turns:
        yield {"role": "user", "content": t.prompt, "message_id": f"u{t.number}"}
        yield {"role": "user", "content": INJECTED, "injected": True}
        yield {"role": "tool", "content": t.output}
        yield {"role": "assistant", "content": t.reply, "reasoning_content": REASONING}


@writes("vibe")
def vibe_messages_log(home, session, turns):
    folder = f".vibe/logs/session/session_20260921_141320_{session[:8]}"
    document(home, f"{folder}/meta.json", vibe_meta(session))
    return log(home, f"{folder}/messages.jsonl", vibe_messages(turns))


@writes("vibe")
def vibe_document(home, session, turns):
    whole = {"metadata": vibe_meta(session) | {"config": {}}, "messages": [*vibe_messages(turns)]}
    return document(home, f".vibe/logs/session/session_20260921_141320_{session[:8]}.json", whole)


def vibe_entries(turn):
    said = [("user", "turn_start", turn.prompt), ("assistant", "harness", turn.reply)]
    asked, answered = (
        {"type": "message", "role": role, "source": source, "content": [text(words)]}
        for role, source, words in said
    )
    effect = {"type": "effect", "state": {"status": "completed", "outputText": turn.output}}
    entries = [asked, {"type": "reasoning", "text": REASONING}, effect, answered]
    return [e | {"id": f"{turn.number}-{n}", "createdAt": turn.ms} for n, e in enumerate(entries)]


@writes("vibe")
def vibe(home, session, turns):
    """The last turn is only in the journal."""
    folder, generation = f".vibe/logs/session/unified/{session}", f"{len(turns):016}"
    starts = range(0, len(turns) - 1, 5)
    for start in starts:
        entries = [entry for t in turns[:-1][start : start + 5] for entry in vibe_entries(t)]
        document(home, f"{folder}/chunks/{start}.json", entries)
    delta = [{"op": "append_entry", "entry": entry} for entry in vibe_entries(turns[-1])]
    journal = f"journal/{generation}.jsonl"
    log(home, f"{folder}/{journal}", [{"type": "projection_delta", "payload": {"delta": delta}}])
    manifest = {
        "projection_state": {"path": "projection-state.json", "chunks": [*map(str, starts)]},
        "runtime_state": {"path": "runtime-state.json"},
        "recovery_journal_segment": {"path": journal},
    }
    for name, value in {"manifest": manifest, "projection-state": {}, "runtime-state": {}}.items():
        document(home, f"{folder}/generations/{generation}/{name}.json", value)
    document(home, f"{folder}/meta.json", vibe_meta(session))
    current = {"store_format": "mistral.vibe.unified-session-store/v1", "generation": generation}
    return document(home, f"{folder}/CURRENT", current)


@writes("aider")
def aider(home, session, turns):
    def own(mark, lines):
        return "".join(f"{mark} {line}  \n" for line in lines.split("\n"))

    pieces = [f"\n{own('####', t.prompt)}\n{t.reply}\n\n{own('>', t.output)}" for t in turns]
    home.configure('[stores]\naider = ["~/code"]\n')
    history = "\n# aider chat started at 2026-09-21 14:13:20\n\n> Aider v0.86.2  \n" + "".join(
        pieces
    )
    return home.write(f"code/{session}/.aider.chat.history.md", history)


def diary(turns):
    return "\n\n".join(f"## {t.prompt}\n\n{t.reply}" for t in turns)


@writes("generic-markdown")
def markdown(home, session, turns):
    home.configure('[stores]\ngeneric-markdown = ["~/diary"]\n')
    return home.write(f"diary/{session}.md", diary(turns) + "\n")
