"""Extract Codex's activity. Calls are response items; usage is a record, or earlier an event."""

import re
from collections.abc import Iterator
from typing import Any

from cly.ingest.activity.extractor import Effect, Event, Extractor, Memory, Result, Usage
from cly.ingest.activity.shell import commits_in, committing
from cly.ingest.activity.values import (
    Tools,
    command_line,
    decoded,
    dig,
    flattened,
    number,
    objects,
    word,
)
from cly.store.system.times import stored_time

_TOOLS = Tools(
    shells=("exec_command", "shell", "shell_command", "local_shell", "container.exec"),
    editors=("apply_patch",),
    pollers=("write_stdin",),
)
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_REFUSED = re.compile(
    r"apply_patch verification failed|(?:patch|exec command) rejected|failed in sandbox|aborted"
    r"|unsupported (?:custom tool )?call|failed to parse function arguments|exec_command failed"
)


class CodexExtractor(Extractor):
    main_file = "rollout.jsonl"

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for record in objects(page):
            kind, time = record.get("type"), record.get("timestamp")
            payload = record.get("payload", record)  # Rollouts from 2025 have no envelope.
            if not isinstance(payload, dict):
                continue
            if kind == "response_item" or payload is record:
                yield from _item(payload, time, memory)
            elif kind == "event_msg":
                yield from _event(payload, time, memory)
            elif kind == "token_usage_record":
                memory["has_records"] = "yes"
                place = f"{payload.get('turn_id')}/{payload.get('thread_token_usage')}"
                identity = word(payload, "response_id") or place
                yield _usage(identity, time, payload.get("usage"), memory)
            elif kind in ("session_meta", "turn_context"):
                _remember(kind, payload, memory)


def _remember(kind: str, payload: dict[str, Any], memory: Memory) -> None:
    memory.update({key: word(payload, key) for key in ("cwd", "model") if word(payload, key)})
    if kind == "turn_context":
        memory["turn"] = word(payload, "turn_id") or memory.get("turn", "")
    else:
        # An older fork copies its ancestors' headers after its own, so the last is the first's.
        memory["family"] = word(payload, "forked_from_id") or word(payload, "id")
        memory["inherits"] = "yes" if payload.get("history_base") else ""


def _item(item: dict[str, Any], time: object, memory: Memory) -> Iterator[Event]:
    kind, identity = word(item, "type"), word(item, "call_id") or word(item, "id")
    if kind.endswith("_call"):
        name = item.get("name") or kind.removesuffix("_call")
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        yield _TOOLS.call(identity, time, name, arguments, memory.get("cwd", ""))
    elif kind.endswith("_call_output"):
        yield _result(identity, item.get("output"))
    if memory.get("inherits") and (kind != "message" or item.get("role") == "assistant"):
        memory["inherits"] = ""


def _result(identity: str, output: object) -> Result:
    wrapped = decoded(output)
    if isinstance(dig(wrapped, "metadata"), dict):
        return Result(
            identity, word(wrapped, "output"), bool(dig(wrapped, "metadata", "exit_code"))
        )
    text = word(output, "content") or flattened(output)
    status = _EXIT.search(text[:300])
    failed = status[1] != "0" if status else bool(_REFUSED.match(text))
    return Result(identity, text, failed, word(wrapped, "agent_id") or None)


def _event(event: dict[str, Any], time: object, memory: Memory) -> Iterator[Event]:
    item = event.get("item") if event.get("type") == "item_completed" else event
    kind = word(item, "type")
    if kind == "token_count":
        yield from _counted(event.get("info"), time, memory)
    elif kind == "task_started":
        memory["turn"] = word(event, "turn_id")
    elif kind in ("FileChange", "patch_apply_end"):
        changes = dig(item, "changes")
        if isinstance(changes, dict) and (
            dig(item, "success") or dig(item, "status") == "completed"
        ):
            moved = (word(change, "move_path") for change in changes.values())
            diffs = {word(one, "move_path") or path: _diff(one) for path, one in changes.items()}
            yield Effect((*changes, *filter(None, moved)), diffs=diffs, time=stored_time(time))
    elif kind in ("CommandExecution", "exec_command_end"):
        how, failed = committing(command_line(dig(item, "command"))), bool(dig(item, "exit_code"))
        if commits := commits_in(word(item, "aggregated_output"), how, failed=failed):
            yield Effect(commits=tuple(commits), time=stored_time(time))


def _diff(change: object) -> str:
    sign = "-" if word(change, "type") == "delete" else "+"
    whole = (sign + line for line in word(change, "content").split("\n"))
    return word(change, "unified_diff") or "\n".join(whole)


def _counted(info: object, time: object, memory: Memory) -> Iterator[Usage]:
    """Yield the usage in a token count, if it is new.

    The event comes again, with the same running total, whenever the rate limits change.
    """
    counts = [number(info, "total_token_usage", key) for key in ("input_tokens", "output_tokens")]
    total = f"{counts[0]}+{counts[1]}"
    if any(counts) and total != memory.get("total"):
        memory["total"] = total
        # Before its first answer, a fork can only be restating what its parent used.
        if not memory.get("has_records") and not memory.get("inherits"):
            owner = memory.get("turn", "")
            owner = owner if len(owner) >= 20 else memory.get("family", "")  # Some count from 1.
            yield _usage(f"{owner}/{total}", time, dig(info, "last_token_usage"), memory)


def _usage(identity: str, time: object, usage: object, memory: Memory) -> Usage:
    read, written = number(usage, "cached_input_tokens"), number(usage, "cache_write_input_tokens")
    fresh = max(0, number(usage, "input_tokens") - read - written)
    output = number(usage, "output_tokens")
    return Usage(identity, stored_time(time), memory.get("model"), fresh, output, read, written)


EXTRACTOR = CodexExtractor()
