"""The Anthropic Messages protocol, as Claude Code speaks it."""

import json

from tests.rig.model.script import CALLS, Request, new_id, newest_typed, seal, texts_of

USAGE = {"input_tokens": 100, "output_tokens": 10}


def parse(path, body):
    request = Request(path, body, tools=[tool.get("name") for tool in body.get("tools") or []])
    for message in reversed(body["messages"]):
        content = message.get("content") or []
        if isinstance(content, list):
            request.calls += sum(block.get("type") == "tool_use" for block in content)
        if message["role"] == "user" and (prompt := newest_typed(texts_of(content))):
            request.prompt = prompt
            break
    return request


def _call(step, request):
    if step.kind == "run":
        return "Bash", {"command": step.argument, "description": "Run a command"}
    if step.kind == "agent":
        task = {"description": "Side task", "subagent_type": "general-purpose"}
        return ("Task" if "Task" in request.tools else "Agent"), task | {"prompt": step.argument}
    name, _, arguments = step.argument.partition(" ")
    return name, json.loads(arguments or "{}")


def _block(step, request):
    if step.kind == "say":
        return {"type": "text", "text": ""}, [{"type": "text_delta", "text": step.argument}]
    if step.kind == "think":
        return {"type": "thinking", "thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": step.argument},
            {"type": "signature_delta", "signature": seal(step.argument)},
        ]
    name, arguments = _call(step, request)
    block = {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}}
    return block, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]


def whole(text, request):
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": USAGE,
    }


def events(steps, request):
    opening = whole("", request) | {"content": [], "stop_reason": None}
    yield {"type": "message_start", "message": opening}
    reason = "end_turn"
    for index, step in enumerate(steps):
        block, deltas = _block(step, request)
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
        if step.kind in CALLS:
            reason = "tool_use"
    stop = {"stop_reason": reason, "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": USAGE}
    yield {"type": "message_stop"}
