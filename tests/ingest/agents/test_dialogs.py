"""Words in dialogs, plans, images and the agent's own prompts, beyond Claude Code and Codex."""

import json

from cly.ingest.agents.registry import reader_for
from cly.ingest.reader import ignore_damage

QUESTIONS = {"questions": [{"question": "Which?", "options": [{"label": "Red"}]}]}
ANSWERS = json.dumps({"answers": {"0": "Red", "1": "pale green"}})
IMAGE = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}


def prose(agent, *files):
    parser, said = reader_for(agent).parser(None), []
    for name, content in files:
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        said += parser.feed(name, f"{text}\n".encode(), ignore_damage)
    said += parser.finish()
    assert not parser.facts.unknown_records
    return [f"{each.role[0].upper()}:{each.content}" for each in said]


def test_gemini_keeps_answers_and_images_and_leaves_out_a_subagent():
    result = [{"functionResponse": {"response": {"output": ANSWERS}}}]
    calls = [{"id": "a", "name": "ask_user", "args": QUESTIONS, "result": result}]
    calls += [{"id": "b", "name": "exit_plan_mode", "resultDisplay": "Feedback: shorter"}]
    calls += [{"id": "c", "name": "read_file", "result": result}]
    main = [{"sessionId": "s", "kind": "main"}, {"id": "1", "type": "user", "content": [IMAGE]}]
    main += [{"id": "2", "type": "gemini", "content": "Hm.", "toolCalls": calls}]
    helper = [{"sessionId": "s", "kind": "subagent"}, {"id": "3", "type": "user", "content": "Go"}]
    expected = ["U:[Image]", "A:Hm.", "U:pale green", "U:shorter"]
    assert prose("gemini", ("chat.jsonl", main), ("chat-2.jsonl", helper)) == expected
    assert prose("gemini", ("chat.jsonl", helper), ("chat-2.jsonl", main)) == expected


def test_gemini_history_that_a_patch_replaces_counts_once():
    def turn(number, answer):
        prompt = {"id": f"u{number}", "type": "user", "content": [{"text": "Go"}]}
        return [prompt, {"id": f"a{number}", "type": "gemini", "content": answer}]

    chat = [*turn(1, "Done"), *turn(2, [{"text": "Done"}]), {"$patch": {"removeIds": ["u1", "a1"]}}]
    chat += [{"$patch": {"updates": [{"id": "u2"}]}}, *turn(3, "Done")]
    assert prose("gemini", ("chat.jsonl", chat)) == ["U:Go", "A:Done"] * 2


def test_gemini_counts_the_tokens_of_a_subagent_in_a_document(home):
    for name, tokens in (("session-1-abc.json", 100), ("abc/sub.json", 900)):
        answer = {"id": name, "type": "gemini", "content": "Hi", "tokens": {"input": tokens}}
        chat = {"sessionId": "abc", "messages": [answer]}
        home.write(f".gemini/tmp/shop/chats/{name}", json.dumps(chat, indent=2))
    assert home.json("stats")["total"]["total_tokens"] == 1000


def test_qwen_keeps_plans_answers_and_images():
    calls = [("exit_plan_mode", {"plan": "# Plan"}), ("ask_user_question", QUESTIONS)]
    parts = [{"functionCall": {"name": name, "args": args}} for name, args in calls]
    answers = [{"answer": "Red"}, {"answer": "pale green"}]
    shown = {"type": "ask_user_question_answers", "answers": answers}
    chat = [
        {"uuid": "1", "type": "user", "message": {"parts": [{"text": "This"}, IMAGE]}},
        {"uuid": "2", "type": "assistant", "message": {"parts": parts}},
        {"uuid": "3", "type": "tool_result", "toolCallResult": {"resultDisplay": shown}},
    ]
    assert prose("qwen", ("chat.jsonl", chat)) == ["U:This\n\n[Image]", "A:# Plan", "U:pale green"]


def test_copilot_keeps_plans_refusals_answers_and_images():
    start, end = "tool.execution_start", "tool.execution_complete"
    events = [
        ("user.message", {"content": "", "attachments": [{"mimeType": "image/png"}]}),
        (start, {"toolName": "exit_plan_mode", "arguments": {"summary": "# Plan"}}),
        (end, {"error": {"message": "The user rejected this tool call. User feedback: wait"}}),
        (start, {"toolName": "ask_user", "toolCallId": "q"}),
        (end, {"toolCallId": "other", "result": {"content": "User responded: in a file"}}),
        (end, {"toolCallId": "q", "result": {"content": "User responded: pale green"}}),
    ]
    log = [{"id": str(n), "type": kind, "data": data} for n, (kind, data) in enumerate(events)]
    expected = ["U:[Image]", "A:# Plan", "U:wait", "U:pale green"]
    assert prose("copilot", ("events.jsonl", log)) == expected


def test_kimi_keeps_plans_refusals_answers_and_images():
    refusal = 'Tool "Bash" was not run because the user rejected the approval request. Reason: wait'
    events = [
        {"type": "tool.call", "name": "ExitPlanMode", "display": {"plan": "# Plan"}},
        {"type": "tool.result", "toolCallId": "a", "result": {"output": refusal}},
        {"type": "tool.call", "toolCallId": "q", "name": "AskUserQuestion", "args": QUESTIONS},
        {"type": "tool.result", "toolCallId": "other", "result": {"output": ANSWERS}},
        {"type": "tool.result", "toolCallId": "q", "result": {"output": ANSWERS}},
    ]
    prompt = {"role": "user", "content": [{"type": "image_url"}]}
    log = [{"type": "context.append_message", "message": prompt}]
    log += [{"type": "context.append_loop_event", "event": event} for event in events]
    assert prose("kimi", ("main.jsonl", log)) == ["U:[Image]", "A:# Plan", "U:wait", "U:pale green"]


def test_aiders_own_prompts_and_a_commands_output_are_not_prose():
    def logged(text):
        return "\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))

    history = "# aider chat started at 2026-09-21 14:13:20\n"
    history += logged("/help how?") + logged("# Question: how?\n\n# Relevant docs:\nx") + "\nSo.\n"
    history += logged("/architect plan") + logged("plan") + "\nStep one.\nTwo.\n"
    history += logged("Step one.\nTwo.") + "\nEdited.\n"
    history += logged("# Fix any errors below, if possible.\n\nF821") + "\nFixed.\n"
    history += logged("!make") + "> cc a.c\n\nerror: b\n"
    history += logged("/test make") + "> cc a.c\nerror: b  \n\nMended.\n"
    history += logged("# Question: my own") + "\n> A quote\nand more.\n"
    assert prose("aider", ("history.md", history)) == [
        "U:/help how?", "A:So.", "U:/architect plan", "A:Step one.\nTwo.", "A:Edited.", "A:Fixed.",
        "A:Mended.", "U:# Question: my own", "A:> A quote\nand more.",
    ]  # fmt: skip


def test_gemini_presents_a_plan_as_its_file_stood():
    def answer(number, *calls):
        return {"id": f"a{number}", "type": "gemini", "content": "", "toolCalls": calls}

    def call(number, name, **fields):
        return {"id": f"c{number}", "name": name, "status": "success"} | fields

    file = {"file_path": "C:\\plans\\cards.md"}
    write = call(1, "write_file", args=file | {"content": "# Cards\nSlowly"})
    present = call(2, "exit_plan_mode", args={"plan_filename": "cards.md"})
    edit = call(3, "replace", args=file | {"old_string": "Slowly", "new_string": "Quickly"})
    failed = call(4, "write_file", args=file | {"content": "Lost"}, status="error")
    other = call(5, "write_file", args={"file_path": "README.md", "content": "No plan"})
    chat = [answer(1, write), answer(1, write, present | {"resultDisplay": "Feedback: faster"})]
    chat += [answer(2, edit, failed, other), answer(3, present | {"id": "c6"})]
    expected = ["A:# Cards\nSlowly", "U:faster", "A:# Cards\nQuickly"]
    assert prose("gemini", ("chat.jsonl", chat)) == expected


def test_copilot_keeps_words_on_a_plan_and_the_summary_of_a_task():
    refusal = "Plan not approved. User feedback:\n\nshorter\n\nPlease update the plan based on"
    events = [
        ("tool.execution_start", {"toolName": "exit_plan_mode", "toolCallId": "p"}),
        ("tool.execution_complete", {"toolCallId": "other", "result": {"content": refusal}}),
        (
            "tool.execution_complete",
            {"toolCallId": "p", "result": {"content": f"{refusal} this feedback."}},
        ),
        ("session.task_complete", {"summary": "All done."}),
    ]
    log = [{"id": str(n), "type": kind, "data": data} for n, (kind, data) in enumerate(events)]
    assert prose("copilot", ("events.jsonl", log)) == ["U:shorter", "A:All done."]


def test_kimi_cli_keeps_plans_and_answers():
    revise = "User wants to revise the plan. Stay in plan mode.\n\nUser feedback: shorter"
    events = [
        ("PlanDisplay", {"content": "# Plan"}),
        ("QuestionRequest", {"tool_call_id": "p"}),
        ("ToolResult", {"tool_call_id": "p", "return_value": {"output": revise}}),
        ("QuestionRequest", {"tool_call_id": "q"} | QUESTIONS),
        ("ToolResult", {"tool_call_id": "other", "return_value": {"output": ANSWERS}}),
        ("ToolResult", {"tool_call_id": "q", "return_value": {"output": ANSWERS}}),
    ]
    log = [{"timestamp": 1, "message": {"type": kind, "payload": data}} for kind, data in events]
    assert prose("kimi", ("wire.jsonl", log)) == ["A:# Plan", "U:shorter", "U:pale green"]


def test_cline_keeps_answers_summaries_and_images():
    def exchange(name, arguments, result):
        call = {"type": "tool_use", "id": "t", "name": name, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": "t", "content": result}
        return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]

    turns = [{"role": "user", "content": [{"type": "image"}]}]
    for answer in ("Red", "pale green", "[User dismissed the question]"):
        turns += exchange("ask_question", {"options": ["Red"]}, answer)
    turns += exchange("read_files", {}, "A file") + exchange(
        "submit_and_exit", {"summary": "Done"}, ""
    )
    said = prose("cline", ("messages.json", [{"messages": turns}]))
    assert said == ["U:[Image]", "U:pale green", "A:Done"]


def test_antigravity_keeps_typed_answers():
    call = {"name": "ask_question", "args": {"questions": [{"options": ["Red"]}]}}
    steps = [{"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": [call]}]
    steps += [
        {"source": "MODEL", "type": "ASK_QUESTION", "content": "At 1\nA1: Red\nA2: pale green"}
    ]
    assert prose("antigravity", ("transcript.jsonl", steps)) == ["U:pale green"]


def test_cursor_keeps_plans_and_images():
    def turn(role, *blocks):
        return {"role": role, "message": {"content": blocks}}

    def bubble(number, **value):
        return {"table": "cursorDiskKV", "row": {"key": f"bubbleId:c:{number}", "value": value}}

    files = "[Image]\n<image_files>\nThey are saved:\n1. /a.png\n2. /b.png\n</image_files>\n"
    chat = [turn("user", {"text": f"{files}<user_query>\nThese\n</user_query>"})]
    chat += [
        turn("assistant", {"type": "tool_use", "name": "CreatePlan", "input": {"plan": "# P"}})
    ]
    chat += [turn("user", {"text": files})]
    expected = ["U:These\n\n[Image] [Image]", "A:# P", "U:[Image] [Image]"]
    assert prose("cursor", ("transcript.jsonl", chat)) == expected
    plan = {"name": "create_plan", "params": json.dumps({"plan": "# P"})}
    rows = [
        bubble(1, type=1, text="These", images=[{}, {}]),
        bubble(2, type=2, toolFormerData=plan),
    ]
    rows += [bubble(3, type=1, context={"selectedImages": [{}, {}]})]
    assert prose("cursor", ("rows.jsonl", rows)) == expected
