"""The OpenAI chat completions protocol, as Qwen Code, OpenCode, Copilot CLI and pi speak it."""

import json
import re
import time

from tests.rig.model.script import Request, new_id, newest_typed, texts_of

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
SHELL_TOOLS = ("run_shell_command", "bash", "shell", "exec")
TAGGED = re.compile(r"<([a-z_-]+)>.*?</\1>", re.S)


def parse(path, body):
    tools = [tool.get("function", tool).get("name") for tool in body.get("tools") or []]
    request = Request(path, body, tools=tools)
    for message in reversed(body["messages"]):
        request.calls += len(message.get("tool_calls") or [])
        # Some agents put their own tagged blocks into the same text as the prompt.
        texts = [TAGGED.sub("", text) for text in texts_of(message.get("content"))]
        if message["role"] == "user" and (prompt := newest_typed(texts)):
            request.prompt = prompt
            break
    return request


def call(step, request):
    if step.kind == "run":
        shell = next(name for name in request.tools if name.lower() in SHELL_TOOLS)
        # Qwen Code stops reading when the shell exits, and on a busy machine loses its output.
        pause = " && sleep 1" if shell == "run_shell_command" else ""
        return shell, {"command": step.argument + pause, "description": "Run a command"}
    name, _, arguments = step.argument.partition(" ")
    return name, json.loads(arguments or "{}")


def _head(request):
    return {"id": new_id("chatcmpl"), "created": int(time.time()), "model": request.body["model"]}


def whole(text, request):
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return _head(request) | {"object": "chat.completion", "choices": [choice], "usage": USAGE}


def events(steps, request):
    head = _head(request) | {"object": "chat.completion.chunk"}

    def chunk(reason=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    yield chunk(role="assistant")
    for step in steps:
        if step.kind == "say":
            middle = len(step.argument) // 2  # so that clients have fragments to join
            yield chunk(content=step.argument[:middle])
            yield chunk(content=step.argument[middle:])
        elif step.kind == "think":
            yield chunk(reasoning_content=step.argument)
        else:
            name, arguments = call(step, request)
            entry = {"index": 0, "id": new_id("call"), "type": "function"}
            entry["function"] = {"name": name, "arguments": json.dumps(arguments)}
            yield chunk(tool_calls=[entry])
    yield chunk("tool_calls" if steps.ends_in_call else "stop") | {"usage": USAGE}
    yield "[DONE]"
