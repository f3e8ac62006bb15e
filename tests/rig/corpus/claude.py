"""Claude Code's records: as of version 2.1.0, and as the pinned version writes them."""

from collections.abc import Iterator

from tests.rig.corpus.author import Author, Record, ToolRun, changed_lines, new_uuid


class ClaudeAuthor(Author):
    def opening(self) -> Iterator[Record]:
        for operation in ("enqueue", "dequeue"):
            yield {
                "type": "queue-operation",
                "operation": operation,
                "timestamp": self.tick(),
                "sessionId": self.session.id,
            }
        injected = f"<system-reminder>{self.prose(4)}</system-reminder>"
        yield self.record("user", {"role": "user", "content": injected}, isMeta=True)

    def user(self, text: str) -> Iterator[Record]:
        yield self.record("user", {"role": "user", "content": text})

    def thinking(self) -> Iterator[Record]:
        block = {"type": "thinking", "thinking": self.prose(5), "signature": self.opaque()}
        yield self.model_record(block, "tool_use")

    def assistant(self, text: str, *, final: bool) -> Iterator[Record]:
        yield self.model_record({"type": "text", "text": text}, "end_turn" if final else "tool_use")

    def tool(self, run: ToolRun) -> Iterator[Record]:
        call = "toolu_01" + self.token(22)
        path = f"{self.session.cwd}/{run.file}"
        name, arguments = (
            ("Read", {"file_path": path}) if run.file else ("Bash", {"command": run.command})
        )
        if run.edit:
            old, new = "\n".join(run.edit.old), "\n".join(run.edit.new)
            name, arguments = "Edit", {"file_path": path, "old_string": old, "new_string": new}
        use = {"type": "tool_use", "id": call, "name": name, "input": arguments}
        yield self.model_record(use, "tool_use")
        yield from self.progress(call, run)
        content: str | list[Record]
        detail: Record  # the client stores each result a second time, in its own shape
        if run.image:
            source = {"type": "base64", "data": run.image, "media_type": "image/png"}
            content = [{"type": "image", "source": source}]
            detail = {"type": "image", "file": {"base64": run.image, "type": "image/png"}}
        elif run.edit:
            content, patch = run.output, [{"lines": changed_lines(run.edit)}]
            detail = {"filePath": path, "oldString": old, "newString": new}
            detail |= {"originalFile": run.edit.original, "structuredPatch": patch}
        elif run.file:
            lines = run.output.split("\n")
            content = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1))
            file = {"filePath": path, "content": run.output, "numLines": len(lines), "startLine": 1}
            detail = {"type": "text", "file": file}
        else:
            content = run.output
            detail = {"stdout": run.output, "stderr": "", "interrupted": False, "isImage": False}
        result = {"tool_use_id": call, "type": "tool_result", "content": content}
        yield self.record("user", {"role": "user", "content": [result]}, toolUseResult=detail)

    def progress(self, call: str, run: ToolRun) -> Iterator[Record]:
        """Yield what the client notes during a call: hooks, output so far, a subagent's work."""
        steps = [{"type": "hook_progress", "hookEvent": "PostToolUse"}] if run.edit else []
        if not run.file:
            output = {"output": run.output[:200], "fullOutput": run.output[:400]}
            steps += [{"type": "bash_progress", **output, "elapsedTimeSeconds": n} for n in (2, 3)]
        if self.rng.random() < 0.3:
            result = {"type": "tool_result", "content": "\n".join(self.excerpt(150)[2])}
            message = {"type": "user", "message": {"role": "user", "content": [result]}}
            steps.append({"type": "agent_progress", "message": message, "prompt": self.prose(4)})
        for data in steps:
            record = self.record("progress", {}, data=data, toolUseID=call, parentToolUseID=call)
            del record["message"]
            yield record

    def model_record(self, block: Record, stop_reason: str) -> Record:
        message = {
            "id": "msg_01" + self.token(22),
            "type": "message",
            "role": "assistant",
            "model": "claude-sonnet-4-5",
            "content": [block],
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": {
                "input_tokens": self.rng.randint(1, 900),
                "cache_creation_input_tokens": self.rng.randint(0, 9000),
                "cache_read_input_tokens": self.rng.randint(0, 150_000),
                "output_tokens": self.rng.randint(1, 2000),
                "service_tier": "standard",
            },
        }
        return self.record("assistant", message, requestId="req_01" + self.token(22))

    def record(self, kind: str, message: Record, **extra: object) -> Record:
        session = self.session
        parent, session.last_record = session.last_record, new_uuid(self.rng)
        return {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            "message": message,
            "uuid": session.last_record,
            "timestamp": self.tick(),
            **extra,
            "userType": "external",
            "entrypoint": "cli",
            "cwd": session.cwd,
            "sessionId": session.id,
            "version": "2.1.0",
            "gitBranch": session.branch,
        }


class CurrentClaudeAuthor(ClaudeAuthor):
    """Adds the markers on prompts, and the copy of each request that is kept beside it."""

    def opening(self):
        yield self.bare("mode", mode="normal")
        yield self.bare("permission-mode", permissionMode="default")
        yield from super().opening()
        # The same in every session, as the vendor's prompt and tool descriptions are.
        prompt = [" ".join(self.texts.sentences[::40])[:14_000]]
        descriptions = (" ".join(self.texts.sentences[n::200])[:2700] for n in range(20))
        tools = [{"name": f"Tool{n}", "description": text} for n, text in enumerate(descriptions)]
        snapshot = {"type": "prompt_snapshot", "systemPrompt": prompt, "tools": tools}
        record = self.record("attachment", {}, attachment=snapshot)
        del record["message"]
        yield record
        yield self.bare("api-request-shape", shape={"system": prompt, "tools": tools})

    def user(self, text):
        message = {"role": "user", "content": text}
        yield self.record("user", message, origin={"kind": "human"}, promptSource="typed")
        yield from self.request({"role": "user", "content": [{"type": "text", "text": text}]})
        yield self.bare("last-prompt", lastPrompt=text[:200], leafUuid=self.session.last_record)

    def tool(self, run):
        yield from super().tool(run)
        yield from self.request()

    def request(self, message=None):
        digest = self.rng.randbytes(32).hex()
        if message:
            yield self.bare("api-request-blob", hash=digest, message=message)
        params = {
            "model": "claude-sonnet-4-5",
            "betas": [f"beta-{n}-2026-07-01" for n in range(20)],
        }
        head = {"id": new_uuid(self.rng), "timestamp": self.tick()}
        yield self.bare("api-request", **head, params=params, messages=[digest])

    def bare(self, kind, **fields):
        return {"type": kind, "sessionId": self.session.id, **fields}

    def record(self, kind, message, **extra):
        return super().record(kind, message, **extra) | {"version": "2.1.328"}
