"""The OpenAI Responses protocol, as Codex speaks it."""

import json

from tests.rig.model.script import Request, new_id, newest_typed, seal, texts_of

USAGE = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}


def parse(path, body):
    tools = [tool.get("name") or tool["type"] for tool in body.get("tools") or []]
    request = Request(path, body, tools=tools)
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items[::-1]:
        request.calls += item.get("type") in ("function_call", "custom_tool_call")
        if item.get("role") == "user" and (prompt := newest_typed(texts_of(item["content"]))):
            request.prompt = prompt
            break
    return request


def _call(step):
    if step.kind == "run":
        return "exec_command", json.dumps({"cmd": step.argument, "login": False})
    if step.kind == "agent":
        return "multi_agent_v1.spawn_agent", json.dumps({"message": step.argument})
    name, _, arguments = step.argument.partition(" ")
    return name, arguments or "{}"


def _item(step):
    if step.kind == "think":
        summary = [{"type": "summary_text", "text": step.argument}]
        item = {"type": "reasoning", "id": new_id("rs"), "summary": summary}
        return item | {"encrypted_content": seal(step.argument)}
    name, arguments = _call(step)
    namespace, _, name = name.rpartition(".")
    item = {"type": "function_call", "id": new_id("fc"), "call_id": new_id("call"), "name": name}
    return item | {"arguments": arguments} | ({"namespace": namespace} if namespace else {})


def _message(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}


def _response(request):
    return {"id": new_id("resp"), "object": "response", "model": request.body.get("model")}


def whole(text, request):
    return _response(request) | {"status": "completed", "output": [_message(text)], "usage": USAGE}


def events(steps, request):
    response, output = _response(request), []
    yield {"type": "response.created", "response": response}
    for step in steps:
        at = {"output_index": len(output)}
        if step.kind == "say":
            item = _message(step.argument)
            yield {"type": "response.output_item.added", "item": item | {"content": []}} | at
            delta = {"item_id": item["id"], "delta": step.argument}
            yield {"type": "response.output_text.delta"} | delta | at
            item["phase"] = "commentary" if steps.ends_in_call else "final_answer"
        else:
            item = _item(step)
        output.append(item)
        yield {"type": "response.output_item.done", "item": item} | at
    done = response | {"status": "completed", "output": output, "usage": USAGE}
    yield {"type": "response.completed", "response": done}
