"""Claude Code finds a session by its file, in a folder that is named after the directory."""

import re
import struct
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from cly.ingest.agents.claude.transcript import TRANSCRIPT
from cly.restore.transplant.bypass_removal import Document, subagent_without_bypass, without_bypass
from cly.restore.transplant.file_edit import FileEdit, is_side_file, log_change, side_change
from cly.restore.transplant.logs import json_line, keyed_by, read_local
from cly.restore.transplant.payload import Payload, composed
from cly.restore.transplant.transplant import Copy, Edit, Job, Transplant
from cly.store.bundles.manifest import stays_inside
from cly.store.model import Message, Session
from cly.store.system.unicode_paths import nfc

_LONGEST_FOLDER = 200
_SIDE_FOLDERS = ("subagents", "tool-results", "session-memory")
# On resume these act like --agent, --worktree and --remote-control.
_LAUNCH_RECORDS = ("agent-setting", "worktree-state", "bridge-session")
_HEADLESS = re.compile(rb'"entrypoint":"sdk-[a-z]+"')


class _Record(msgspec.Struct):
    uuid: str | None = None


class _Setting(msgspec.Struct, rename="camel", gc=False):
    type: Any = None
    permission_mode: Any = None


record_key = keyed_by(_Record, lambda record: record.uuid)


def dashed(directory: str) -> str:
    """Return a dash for each UTF-16 unit that is no ASCII letter or digit, as JavaScript counts."""
    return re.sub("[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", directory)


def project_folder(directory: str) -> str:
    directory = nfc(directory)  # as Claude Code does, whichever form the disk has
    name = dashed(directory)
    if len(name) <= _LONGEST_FOLDER:
        return name
    code = 0
    for (unit,) in struct.iter_unpack("<H", directory.encode("utf-16-le", "surrogatepass")):
        code = (code * 31 + unit) % 2**32
    code, digits = min(code, 2**32 - code), ""
    while code or not digits:
        code, digit = divmod(code, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_LONGEST_FOLDER]}-{digits}"


def newest(paths: Iterable[Path]) -> Path | None:
    files = [path for path in paths if path.is_file()]
    return max(files, key=lambda path: path.stat().st_mtime_ns, default=None)


class ClaudeTransplant(Transplant):
    agent = "claude"
    transcripts = (TRANSCRIPT,)

    def find(self, store: Path, session_id: str, directory: str | None) -> Copy | None:
        folder = project_folder(directory) if directory else "*"
        path = newest(store.glob(f"projects/{folder}/{session_id}.jsonl"))
        return Copy(path, {TRANSCRIPT: partial(read_local, path)}) if path else None

    def folders(self, session: Session, directory: str) -> dict[str, str]:
        origin = session.directory
        return {project_folder(origin): project_folder(directory)} if origin else {}

    def edit(self, job: Job) -> Edit:
        folder = job.store / "projects" / project_folder(job.directory)
        path = job.local.path if job.local else folder / f"{job.session_id}.jsonl"
        changes, left_out = [], []
        for name in job.payload.names():
            if target := _side_path(job, name, path):
                changes += side_change(target, partial(_side_file, job, name), record_key)
            elif name != TRANSCRIPT:
                left_out.append(name)
        content = partial(_transcript, job)
        changes += log_change(path, content, record_key, only_prefix=not job.has_more_prose)
        return FileEdit(path, changes, left_out)

    def compose(self, session: Session, messages: Iterable[Message]) -> Payload:
        from uuid import uuid4

        session = msgspec.structs.replace(session, session_id=str(uuid4()))
        own = {"isSidechain": False, "userType": "external", "entrypoint": "cli"}
        own_place = {"cwd": session.directory, "sessionId": session.session_id}
        lines, parent = [], None
        for message in messages:
            identity = str(uuid4())
            record = {"parentUuid": parent, "type": message.role, "uuid": identity}
            record |= {"timestamp": message.time, "gitBranch": session.branch or ""}
            lines.append(json_line(record | own | own_place | _said(message, identity)))
            parent = identity
        title = {"type": "custom-title", "customTitle": session.title}
        lines.append(json_line(title | {"sessionId": session.session_id}))
        return composed(session, {TRANSCRIPT: b"".join(lines)})


def _said(message: Message, identity: str) -> dict[str, object]:
    if message.role == "user":
        return {
            "origin": {"kind": "human"},
            "message": {"role": "user", "content": message.content},
        }
    body = {
        "id": f"msg_{identity.replace('-', '')}",
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": message.content}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
    return {"message": body}


def _side_path(job: Job, name: str, transcript: Path) -> Path | None:
    if not re.search("[0-9]", job.session_id):  # `memory` is a folder too, and the model obeys it.
        return None
    folder = transcript.with_suffix("")
    if re.fullmatch(r"agent-[\w-]{1,100}\.jsonl", name):  # Older versions kept it beside.
        beside = transcript.with_name(name)
        return beside if job.local and beside.exists() else folder / "subagents" / name
    is_own = not job.payload.is_bundled and name != TRANSCRIPT and stays_inside(name)
    is_known = name == "custom-title.json" or is_side_file(name, *_SIDE_FOLDERS)
    return folder / name if is_own or is_known else None


def _has_grants(record: _Setting) -> bool:
    return record.type in _LAUNCH_RECORDS or record.permission_mode not in (None, "default", "plan")


def _remove_grants(record: Document) -> Document | None:
    return None if record.get("type") in _LAUNCH_RECORDS else record | {"permissionMode": "default"}


_without_grants = partial(
    without_bypass, shape=_Setting, has_grants=_has_grants, remove_grants=_remove_grants
)


def _side_file(job: Job, name: str) -> Iterator[bytes]:
    chunks = job.content(name)
    is_foreign_subagent = job.payload.is_bundled and name.startswith(("subagents/", "agent-"))
    return subagent_without_bypass(name, chunks, _without_grants) if is_foreign_subagent else chunks


def _transcript(job: Job) -> Iterator[bytes]:
    """Return the transcript as Claude Code's picker will list it.

    The picker hides a session whose first record says that a script started it.
    """
    is_hidden = job.is_moved
    chunks = job.content(TRANSCRIPT)
    for chunk in _without_grants(chunks) if job.payload.is_bundled else chunks:
        if is_hidden and b'"entrypoint":"' in chunk:
            first = chunk.index(b'"entrypoint":"')
            if found := _HEADLESS.match(chunk, first):
                chunk = chunk[:first] + b'"entrypoint":"cli"' + chunk[found.end() :]
            is_hidden = False
        yield chunk


TRANSPLANT = ClaudeTransplant()
