"""Small hand-made Claude Code and Codex transcripts that a test can grow."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta


class Transcript:
    def __init__(self, session_id, directory, branch, started):
        self.id = session_id or str(uuid.uuid4())
        self.directory = str(directory)
        self.branch = branch
        self.clock = datetime.fromisoformat(started).replace(tzinfo=UTC)

    def tick(self):
        self.clock += timedelta(seconds=1)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def append(self, record):
        """Add a record, or raw bytes."""
        if not isinstance(record, bytes):
            record = json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(record)
        return self

    def turn(self, prompt, answer):
        return self.user(prompt).assistant(answer)


class ClaudeTranscript(Transcript):
    def __init__(
        self, home, session_id=None, directory="/code/api", branch="main", started="2026-03-01"
    ):
        super().__init__(session_id, directory, branch, started)
        folder = re.sub("[^A-Za-z0-9]", "-", self.directory)
        self.path = home / f".claude/projects/{folder}/{self.id}.jsonl"
        self.last = None

    def record(self, kind, **fields):
        parent, self.last = self.last, str(uuid.uuid4())
        context = {"cwd": self.directory, "sessionId": self.id, "gitBranch": self.branch}
        head = {"parentUuid": parent, "type": kind, "uuid": self.last, "timestamp": self.tick()}
        return self.append(head | context | fields)

    def user(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, content, model="claude-test", **fields):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": model}
        return self.record("assistant", message=message | {"content": blocks}, **fields)

    def tool(self, output, name="Bash", arguments=None):
        call = f"toolu_{uuid.uuid4().hex}"
        self.assistant([{"type": "tool_use", "id": call, "name": name, "input": arguments or {}}])
        return self.user([{"type": "tool_result", "tool_use_id": call, "content": output}])


class CodexTranscript(Transcript):
    def __init__(
        self,
        home,
        session_id=None,
        directory="/code/api",
        branch="main",
        started="2026-03-01",
        **meta,
    ):
        super().__init__(session_id, directory, branch, started)
        name = f"{self.clock:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        self.path = home / f".codex/sessions/{name}"
        head = {"id": self.id, "timestamp": self.tick(), "cwd": self.directory, "source": "cli"}
        self.record("session_meta", **head | {"git": {"branch": branch}} | meta)

    def record(self, kind, /, **payload):
        return self.append({"timestamp": self.tick(), "type": kind, "payload": payload})

    def item(self, role, text):
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        return self.record("response_item", type="message", role=role, content=[part])

    def user(self, text):
        return self.item("user", text).record("event_msg", type="user_message", message=text)

    def assistant(self, text):
        return self.record("event_msg", type="agent_message", message=text).item("assistant", text)
