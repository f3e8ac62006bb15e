"""Codex finds a thread by its id, whatever the directory."""

import os
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from cly.ingest.agents.codex.names import ANCESTORS, NAME_FILE, ROLLOUT, is_own_rollout, native_name
from cly.ingest.reader import ignore_damage
from cly.ingest.records import Records, lines_of
from cly.restore.agents.codex.client import rollouts_in
from cly.restore.agents.codex.index import (
    Thread,
    forget_offsets,
    list_thread,
    name_thread,
    read_config,
    usable_provider,
)
from cly.restore.agents.codex.rollouts import (
    Rollouts,
    header_of,
    local_rollouts,
    rollout_relation,
    rollouts_of,
)
from cly.restore.transplant.file_edit import FileEdit
from cly.restore.transplant.logs import json_line, read_local
from cly.restore.transplant.payload import Payload, composed
from cly.restore.transplant.transplant import Copy, Edit, Job, Transplant
from cly.store.model import Message, Session
from cly.store.system.times import now


class _Meta(msgspec.Struct, frozen=True):
    source: str = "cli"
    history_mode: str = "legacy"
    model_provider: str | None = None


class _Header(msgspec.Struct):
    payload: _Meta = _Meta()


class CodexTransplant(Transplant):
    agent = "codex"
    transcripts = (ROLLOUT,)

    def find(self, store: Path, session_id: str, directory: str | None) -> Copy | None:
        found = rollouts_in(str(store), lambda thread, _: thread == session_id)
        paths = [Path(path) for path in found.values()]
        files = {native_name(path.name): partial(read_local, path) for path in paths}
        return Copy(paths[-1], files) if paths else None

    def is_transcript(self, name: str) -> bool:
        return is_own_rollout(name)

    def new_ids(self, payload: Payload, store: Path) -> dict[str, str]:
        """Return the new id of each thread that needs one.

        An ancestor keeps its id, unless the one here has gone another way before the fork.
        """
        names = rollouts_of(payload)
        ancestors = [rollout for rollout, name in names.items() if name.startswith(ANCESTORS)]
        local = local_rollouts(store, ancestors)
        states = [rollout_relation(payload, names[rollout], local[rollout]) for rollout in local]
        renewed = [each for each in names if each not in ancestors or "diverged" in states]
        threads = [header_of(payload, names[each]).id or each for each in renewed]
        ids = dict.fromkeys([payload.session.session_id, *threads, *renewed])
        # In order, because the newest segment is the one with the highest id.
        return dict(zip(ids, sorted(_new_thread_id() for _ in ids), strict=True))

    def warnings(self, store: Path) -> list[str]:
        problem = read_config(store).problem
        effect = "so the thread's provider was not checked against it. Mend it before you resume."
        return [f"{problem}, {effect}"] if problem else []

    def edit(self, job: Job) -> Edit:
        rollouts = Rollouts(job)
        known = (*rollouts.names.values(), NAME_FILE)
        left_out = [name for name in job.payload.names() if name not in known]
        path = rollouts.path(rollouts.newest)
        changes = list(rollouts.changes.values())
        return FileEdit(path, changes, left_out, partial(_update_indexes, job, rollouts))

    def compose(self, session: Session, messages: Iterable[Message]) -> Payload:
        session = msgspec.structs.replace(session, session_id=_new_thread_id())
        meta = {"id": session.session_id, "timestamp": now(), "cwd": session.directory}
        header: dict[str, object] = {**meta, "originator": "cly", "cli_version": "0.0.0"}
        header |= {"source": "cli", "git": {"branch": session.branch}}
        lines = [json_line({"timestamp": now(), "type": "session_meta", "payload": header})]
        for message in messages:
            for kind, payload in _said(message):
                lines.append(
                    json_line({"timestamp": message.time, "type": kind, "payload": payload})
                )
        return composed(session, {ROLLOUT: b"".join(lines)})


def _update_indexes(job: Job, rollouts: Rollouts) -> None:
    session = job.payload.session
    created = [thread for thread, change in rollouts.changes.items() if not change.seen]
    forget_offsets(job.store, [job.ids.get(thread, thread) for thread in created])
    if rollouts.newest not in rollouts.changes:
        return
    first = next(lines_of(rollouts.changes[rollouts.newest].content()), b"")
    meta = next(iter(Records(_Header).decode(first, ignore_damage)), _Header()).payload
    thread = Thread(
        job.session_id,
        rollouts.path(rollouts.newest),
        job.directory,
        session.title,
        session.title if NAME_FILE in job.payload.names() else "",
        session.branch,
        meta.source,
        meta.history_mode,
        meta.model_provider or usable_provider(job.store, ""),
    )
    list_thread(job.store, thread)
    if thread.name and not job.local:
        name_thread(job.store, thread)


def _said(message: Message) -> Iterator[tuple[str, dict[str, object]]]:
    """Record a message twice: as an item for the model, and as an event for the screen."""
    is_prompt = message.role == "user"
    part = {"type": "input_text" if is_prompt else "output_text", "text": message.content}
    yield "response_item", {"type": "message", "role": message.role, "content": [part]}
    kind = "user_message" if is_prompt else "agent_message"
    yield "event_msg", {"type": kind, "message": message.content}


def _new_thread_id() -> str:
    """Return a version 7 UUID, as Codex makes them."""
    clock, random = f"{time.time_ns() // 10**6:012x}", os.urandom(10).hex()
    variant = "89ab"[int(random[3], 16) % 4]
    return f"{clock[:8]}-{clock[8:]}-7{random[:3]}-{variant}{random[4:7]}-{random[7:19]}"


TRANSPLANT = CodexTransplant()
