"""The Gemini generateContent protocol."""

from tests.rig.model.chat import call
from tests.rig.model.script import Request, newest_typed, texts_of

USAGE = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}


def parse(path, body):
    groups = [group.get("functionDeclarations", []) for group in body.get("tools") or []]
    request = Request(path, body, tools=[tool["name"] for group in groups for tool in group])
    for content in reversed(body["contents"]):
        parts = content.get("parts", [])
        request.calls += sum("functionCall" in part for part in parts)
        if content.get("role") != "model" and (prompt := newest_typed(texts_of(parts))):
            request.prompt = prompt
            break
    return request


def _event(part, **ending):
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}} | ending
    return {"candidates": [candidate], "usageMetadata": USAGE}


def whole(text, request):
    return _event({"text": text}, finishReason="STOP")


def events(steps, request):
    for step in steps:
        if step.kind == "say":
            middle = len(step.argument) // 2
            yield _event({"text": step.argument[:middle]})
            yield _event({"text": step.argument[middle:]})
        elif step.kind == "think":
            yield _event({"text": step.argument, "thought": True})
        else:
            name, arguments = call(step, request)
            yield _event({"functionCall": {"name": name, "args": arguments}})
    yield whole("", request)
