"""Codex's records: as of version 0.120, and as the pinned version writes them."""

import json
from collections.abc import Iterator

from tests.rig.corpus.author import Author, Record, ToolRun, new_uuid


class CodexAuthor(Author):
    def opening(self) -> Iterator[Record]:
        session = self.session
        yield self.record(
            "session_meta",
            id=session.id,
            timestamp=self.tick(),
            cwd=session.cwd,
            originator="codex-tui",
            cli_version="0.120.0",
            source="cli",
            model_provider="openai",
            base_instructions={"text": " ".join(self.texts.sentences[::60])},
            git={"commit_hash": self.rng.randbytes(20).hex(), "branch": session.branch},
        )
        rules, place = self.prose(3), f"\n  <cwd>{session.cwd}</cwd>\n"
        yield self.message(
            "developer", f"<permissions instructions>{rules}</permissions instructions>"
        )
        yield self.message("user", f"<environment_context>{place}</environment_context>")

    def user(self, text: str) -> Iterator[Record]:
        self.turn_id = new_uuid(self.rng)
        yield self.record("event_msg", type="task_started", turn_id=self.turn_id)
        yield self.record(
            "turn_context",
            turn_id=self.turn_id,
            cwd=self.session.cwd,
            approval_policy="on-request",
            sandbox_policy={"type": "workspace-write", "network_access": False},
            model="gpt-5-codex",
        )
        yield self.message("user", text)
        yield self.record("event_msg", type="user_message", message=text, images=[])

    def thinking(self) -> Iterator[Record]:
        summary = [{"type": "summary_text", "text": self.prose(2)}]
        yield self.record(
            "response_item", type="reasoning", summary=summary, encrypted_content=self.opaque()
        )

    def assistant(self, text: str, *, final: bool) -> Iterator[Record]:
        yield self.record("event_msg", type="agent_message", message=text)
        yield self.message("assistant", text)
        if final:
            yield self.record(
                "event_msg", type="task_complete", turn_id=self.turn_id, last_agent_message=text
            )

    def tool(self, run: ToolRun) -> Iterator[Record]:
        call = "call_" + self.token(24)
        output: str | list[Record]
        if run.image:
            name, arguments = "view_image", {"path": run.file}
            output = [{"type": "input_image", "image_url": "data:image/png;base64," + run.image}]
        else:
            name, arguments = "exec_command", {"cmd": run.command}
            output = f"Process exited with code 0\nOutput:\n{run.output}"
        yield self.record(
            "response_item",
            type="function_call",
            name=name,
            arguments=json.dumps(arguments),
            call_id=call,
        )
        yield self.record("response_item", type="function_call_output", call_id=call, output=output)
        usage = {
            "input_tokens": self.rng.randint(1, 150_000),
            "output_tokens": self.rng.randint(1, 2000),
        }
        info = {
            "total_token_usage": usage,
            "last_token_usage": usage,
            "model_context_window": 258_400,
        }
        yield self.record("event_msg", type="token_count", info=info)

    def message(self, role: str, text: str) -> Record:
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        return self.record("response_item", type="message", role=role, content=[part])

    def record(self, kind: str, /, **payload: object) -> Record:
        return {"timestamp": self.tick(), "type": kind, "payload": payload}


class CurrentCodexAuthor(CodexAuthor):
    """Paginated history: ordinals, message ids, and completed items in place of message events."""

    turn_id = None

    def record(self, kind, /, **payload):
        if kind == "session_meta":
            payload |= {"cli_version": "0.169.0", "history_mode": "paginated"}
        elif payload.get("type") in ("user_message", "agent_message"):
            payload = self.completed(payload["type"] == "user_message", payload["message"])
        record = super().record(kind, **payload) | {"ordinal": self.session.lines}
        if kind == "response_item":
            record["payload"]["internal_chat_message_metadata_passthrough"] = {
                "turn_id": self.turn_id
            }
            record["metadata"] = {"history_sequence": self.session.lines, "client_authored": False}
        return record

    def completed(self, typed, text):
        self.item_id = new_uuid(self.rng) if typed else f"msg_{self.token(24)}"
        kind, part = ("UserMessage", "text") if typed else ("AgentMessage", "Text")
        item = {"type": kind, "id": self.item_id, "content": [{"type": part, "text": text}]}
        place = {"thread_id": self.session.id, "turn_id": self.turn_id}
        return {"type": "item_completed", **place, "item": item}

    def message(self, role, text):
        record = super().message(role, text)
        record["payload"]["id"] = self.item_id if role == "assistant" else f"msg_{self.token(24)}"
        return record

    def tool(self, run):
        yield from super().tool(run)
        if not run.image:
            item = {"type": "CommandExecution", "id": new_uuid(self.rng), "exit_code": 0}
            item |= {"command": ["bash", "-c", run.command], "aggregated_output": run.output}
            yield self.record("event_msg", type="item_completed", turn_id=self.turn_id, item=item)
        usage = {"input_tokens": self.rng.randint(1, 150_000), "output_tokens": 10}
        totals = dict.fromkeys(["usage", "turn_token_usage", "thread_token_usage"], usage)
        yield self.record("token_usage_record", turn_id=self.turn_id, **totals)
