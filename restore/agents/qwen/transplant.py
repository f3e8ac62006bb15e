"""Qwen Code finds a chat by its file, in a folder that is named after the directory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from cly.restore.agents.claude.transplant import dashed, newest, record_key
from cly.restore.transplant.bypass_removal import Document, subagent_without_bypass, without_bypass
from cly.restore.transplant.file_edit import FileEdit, is_side_file, log_change, side_change
from cly.restore.transplant.logs import read_local
from cly.restore.transplant.rewriting.spellings import is_windows
from cly.restore.transplant.transplant import Copy, Edit, Job, Transplant
from cly.store.model import Session

_CHAT = "chat.jsonl"


def _project_folder(directory: str) -> str:
    return dashed(directory.lower() if is_windows(directory) else directory)


class _Record(msgspec.Struct, gc=False):
    subtype: Any = None


def _chat(job: Job) -> Iterator[bytes]:
    chunks = job.content(_CHAT)
    return _without_grants(chunks) if job.payload.is_bundled else chunks


def _subagent_file(job: Job, name: str) -> Iterator[bytes]:
    chunks = job.content(name)
    return (
        subagent_without_bypass(name, chunks, _without_grants) if job.payload.is_bundled else chunks
    )


def _without_grants(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Remove a recorded model's address, which on resume acts like --openai-base-url."""
    return without_bypass(
        chunks, _Record, lambda each: each.subtype == "session_model", _without_model
    )


def _without_model(record: Document) -> Document:
    return record | {"systemPayload": {}}


class QwenTransplant(Transplant):
    agent = "qwen"
    transcripts = (_CHAT,)

    def find(self, store: Path, session_id: str, directory: str | None) -> Copy | None:
        chats = f"projects/{_project_folder(directory) if directory else '*'}/chats"
        name = f"{session_id}.jsonl"
        path = newest([*store.glob(f"{chats}/{name}"), *store.glob(f"{chats}/archive/{name}")])
        return Copy(path, {_CHAT: partial(read_local, path)}) if path else None

    def folders(self, session: Session, directory: str) -> dict[str, str]:
        origin = session.directory
        return {_project_folder(origin): _project_folder(directory)} if origin else {}

    def edit(self, job: Job) -> Edit:
        project = job.store / "projects" / _project_folder(job.directory)
        path = job.local.path if job.local else project / "chats" / f"{job.session_id}.jsonl"
        changes, left_out = [], []
        for name in job.payload.names():
            if is_side_file(name, "subagents"):
                target = project / "subagents" / job.session_id / name.partition("/")[2]
                changes += side_change(target, partial(_subagent_file, job, name), record_key)
            elif name != _CHAT:
                left_out.append(name)
        content = partial(_chat, job)
        changes += log_change(path, content, record_key, only_prefix=not job.has_more_prose)
        return FileEdit(path, changes, left_out)


TRANSPLANT = QwenTransplant()
