"""Calls and usage for hand-made transcripts."""

import json
import uuid


def answer(transcript, text, output=10, identity=None, model="claude-test", **usage):
    message = {"id": identity or f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": model}
    usage = {"input_tokens": 100, "output_tokens": output} | usage
    content = [{"type": "text", "text": text}]
    return transcript.record("assistant", message=message | {"content": content, "usage": usage})


def claude_call(transcript, name, arguments, output="ok", failed=False, **fields):
    call = f"toolu_{uuid.uuid4().hex}"
    transcript.assistant([{"type": "tool_use", "id": call, "name": name, "input": arguments}])
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    return transcript.user([result], **fields)


def subagent_of(parent, name="a1"):
    child = type(parent)(parent.path.parents[3], parent.id, parent.directory)
    child.path = parent.path.with_suffix("") / f"subagents/agent-{name}.jsonl"
    child.clock = parent.clock
    return child


def codex_call(transcript, name, arguments, output="ok"):
    call = {"call_id": f"call_{uuid.uuid4().hex}"}
    if isinstance(arguments, str):
        kind, given = "custom_tool_call", {"input": arguments}
    else:
        kind, given = "function_call", {"arguments": json.dumps(arguments)}
    transcript.record("response_item", type=kind, name=name, **call, **given)
    return transcript.record("response_item", type=f"{kind}_output", output=output, **call)


def token_count(transcript, requests):
    """The event of older versions, after so many requests of 100 tokens in and 10 out."""
    last = {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 10}
    total = {key: value * requests for key, value in last.items()}
    info = {"total_token_usage": total, "last_token_usage": last}
    return transcript.record("event_msg", type="token_count", info=info)
