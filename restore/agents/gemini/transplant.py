"""Gemini CLI finds a chat in the project folder whose marker names the directory."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import msgspec

from cly.ingest.parsing import DIRECTORY
from cly.restore.transplant.agent_settings import Settings, read_settings
from cly.restore.transplant.file_edit import (
    FileChange,
    FileEdit,
    is_side_file,
    log_change,
    side_change,
    status_of,
)
from cly.restore.transplant.logs import followed_by, json_line, keyed_by, prose_ids, read_local
from cly.restore.transplant.payload import Payload
from cly.restore.transplant.transplant import Chunks, Copy, Edit, Job, Transplant
from cly.store.model import Session
from cly.store.system.encoding import decode_text
from cly.store.system.times import now

_MARKER = ".project_root"
_ROOT_FILE = "project_root"
_CHAT = re.compile(r"chat(-\d{1,4})?\.jsonl?")
_STARTED = re.compile(r"session-(\d{4}-\d\d-\d\dT\d\d-\d\d)-")


class _Record(msgspec.Struct, rename="camel"):
    id: str | None = None
    tool_calls: list[msgspec.Raw] = []


class _Registry(msgspec.Struct):
    projects: dict[str, str] = {}


_record_key = keyed_by(_Record, lambda record: record.id and (record.id, len(record.tool_calls)))


class GeminiTransplant(Transplant):
    agent = "gemini"
    transcripts = ("chat.jsonl", "chat.json")

    def find(self, store: Path, session_id: str, directory: str | None) -> Copy | None:
        folder = _project(store, directory).name if directory else "*"
        named = store.glob(f"tmp/{folder}/chats/session-*-{session_id[:8]}.json*")
        chats = sorted(path for path in named if _is_chat_of(path, session_id))
        if not chats:
            return None
        project = chats[-1].parent.parent
        files: dict[str, Chunks] = {_ROOT_FILE: lambda: iter([_owner(project).encode()])}
        for number, path in enumerate(chats):
            if path.parent == chats[-1].parent:
                files[f"chat-{number}{path.suffix}"] = partial(read_local, path)
        return Copy(chats[-1], files)

    def prose_files(self, payload: Payload) -> list[str]:
        return [name for name in payload.names() if _CHAT.fullmatch(name)]

    def hashes(self, session: Session, directory: str) -> dict[str, str]:
        return {_digest(session.directory): _digest(directory)} if session.directory else {}

    def warnings(self, store: Path) -> list[str]:
        problem = _registry(store).problem
        effect = "so the project's folder was chosen without it. Mend it before you resume."
        return [f"{problem}, {effect}"] if problem else []

    def edit(self, job: Job) -> Edit:
        project = _project(job.store, job.directory)
        chats = job.local.path.parent if job.local else project / "chats"
        names = self.prose_files(job.payload)
        changes, left_out = [], []
        if not job.local and not (project / _MARKER).exists():
            # Gemini adopts a folder by its marker, so its projects.json need not be touched.
            marker = os.fsencode(_normal(job.directory))
            changes.append(FileChange(project / _MARKER, lambda: iter([marker])))
        for name in job.payload.names():
            if is_side_file(name, "subagents"):
                target = chats / job.session_id / name.partition("/")[2]
                changes += side_change(target, partial(job.content, name), _record_key)
            elif name not in (*names, _ROOT_FILE, DIRECTORY):
                left_out.append(name)
        paths = {chats / _file_name(job, name): name for name in _with_prose(job.payload, names)}
        for path, name in paths.items():
            changes += (_log if name.endswith(".jsonl") else _document)(job, name, path)
        return FileEdit(max(paths), changes, left_out)


def _with_prose(payload: Payload, names: list[str]) -> list[str]:
    """Keep only the files that hold a message.

    On finding one file without a message, Gemini's clean-up deletes all of that session.
    """
    if len(names) == 1:
        return names
    return [n for n in names if prose_ids("gemini", {n: partial(payload.read, n)})[0]] or names[-1:]


def _file_name(job: Job, name: str) -> str:
    session = job.payload.session
    known = _STARTED.search(next(file.path or "" for file in session.native if file.name == name))
    started = known[1] if known else re.sub(r"[^\dT]", "-", (session.started or now())[:16])
    return f"session-{started}-{job.session_id[:8]}{os.path.splitext(name)[1]}"


def _renewal(job: Job) -> dict[str, object]:
    """Return the fields that a restored chat gets anew.

    Its clean-up goes by `lastUpdated`. `directories` would act like --include-directories.
    """
    return {"lastUpdated": now()} | ({"directories": []} if job.payload.is_bundled else {})


def _log(job: Job, name: str, path: Path) -> list[FileChange]:
    """Plan the change to a chat that is a log.

    The last `$set` counts, so ours ends whatever is written or appended.
    """

    def renewed(content: Chunks) -> Iterator[bytes]:
        return followed_by(content(), [json_line({"$set": _renewal(job)})])

    incoming = partial(job.content, name)
    changes = log_change(path, incoming, _record_key, only_prefix=not job.has_more_prose)
    return [change._replace(content=partial(renewed, change.content)) for change in changes]


def _document(job: Job, name: str, path: Path) -> list[FileChange]:
    """Plan the change to an older, one-document chat. Local messages keep their own text."""
    seen = status_of(path)
    if (seen or path.with_suffix(".jsonl").exists()) and not job.has_more_prose:
        return []
    try:
        chat = json.loads(b"".join(job.content(name)))
        if seen:
            local = json.loads(decode_text(path.read_bytes(), guess_for=str(path)))
            known = {message["id"] for message in local["messages"]}
            new = [message for message in chat["messages"] if message["id"] not in known]
            chat = local | {"messages": local["messages"] + new}
        data = json.dumps(chat | _renewal(job), indent=2, ensure_ascii=False)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise job.payload.unfit(f"{name} is not a chat") from None
    return [FileChange(path, lambda: iter([data.encode(errors="backslashreplace")]), seen)]


def _registry(store: Path) -> Settings[dict[str, str]]:
    def projects(text: str) -> dict[str, str]:
        return msgspec.json.decode(text, type=_Registry).projects

    return read_settings(store / "projects.json", projects, {})


def _project(store: Path, directory: str) -> Path:
    """Return the folder that Gemini has given to the directory, or else one that is free."""
    wanted, (registered, problem) = _normal(directory), _registry(store)
    name = registered.get(wanted, "")
    if re.fullmatch("[a-z0-9-]+", name) and _owner(store / "tmp" / name) in ("", wanted):
        return store / "tmp" / name
    for top in ("tmp", "history"):
        for marker in sorted(store.glob(f"{top}/*/{_MARKER}")):
            if _owner(marker.parent) == wanted:
                return store / "tmp" / marker.parent.name
    slug = re.sub("[^a-z0-9]+", "-", os.path.basename(wanted).lower()).strip("-") or "project"
    # Without the registry, a folder that has no marker may still be another project's.
    is_taken = Path.exists if problem else _owner
    free = (
        name
        for name in (f"{slug}-{number}" if number else slug for number in count())
        if name not in registered.values()
        and not any(is_taken(store / top / name) for top in ("tmp", "history"))
    )
    return store / "tmp" / next(free)


def _owner(project: Path) -> str:
    try:
        return _normal(decode_text((project / _MARKER).read_bytes(), errors="replace").strip())
    except OSError:
        return ""


def _is_chat_of(path: Path, session_id: str) -> bool:
    if path.suffix not in (".json", ".jsonl") or not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"{session_id}"' in decode_text(file.read(4096), errors="replace")


def _normal(directory: str) -> str:
    return directory.lower() if os.name == "nt" else directory


def _digest(directory: str) -> str:
    return hashlib.sha256(directory.encode(errors="replace")).hexdigest()


TRANSPLANT = GeminiTransplant()
