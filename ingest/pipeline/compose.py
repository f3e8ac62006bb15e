"""Turn messages into a session's prose tree: once each, redacted, flagged and paged."""

from collections.abc import Iterable
from itertools import islice

import msgspec
from msgspec.structs import replace

from cly.ingest.pipeline.quarantine import is_suspicious
from cly.ingest.reader import Facts
from cly.ingest.redaction import Redactor
from cly.store.git.deflate import crc32
from cly.store.git.objects import EMPTY_TREE, Writable
from cly.store.model import Message, Session
from cly.store.projects.origins import normal_origin, project_from_origin
from cly.store.system.text import well_formed
from cly.store.tree.markdown import render_messages
from cly.store.tree.pages import PROSE_PAGE_BYTES, Mark, PageWriter, list_pages, write_pages
from cly.store.tree.sessions import decode_page

_TITLE_LETTERS = 80
_LONGEST_FACT = 4096
_MESSAGES_AT_ONCE = 1000
_ENCODER = msgspec.json.Encoder()


class ProseState(msgspec.Struct, array_like=True):
    """This holds all that is needed to go on with the prose later."""

    ids: dict[str, int] = {}  # with a checksum of each message's text
    quarantined: int = 0
    opening: str = ""
    first_time: str | None = None
    last_time: str | None = None
    redactions: dict[str, int] = {}
    marks: tuple[Mark, Mark] = (Mark(), Mark())


class ProseWriter:
    def __init__(self, objects: Writable, redactor: Redactor) -> None:
        self._objects = objects
        self._redactor = redactor
        self._state = ProseState()
        self._pages = {
            suffix: PageWriter(objects, PROSE_PAGE_BYTES) for suffix in (".jsonl", ".md")
        }

    def resume(self, revision: str, checkpoint: bytes) -> None:
        self._state = msgspec.msgpack.decode(checkpoint, type=ProseState)
        for (suffix, writer), mark in zip(self._pages.items(), self._state.marks, strict=True):
            writer.resume(list_pages(self._objects, revision, suffix), mark)

    def checkpoint(self) -> bytes:
        self._state.marks = (self._pages[".jsonl"].mark(), self._pages[".md"].mark())
        return msgspec.msgpack.encode(self._state)

    def add(self, messages: Iterable[Message]) -> None:
        """Add messages, but none that is blank or has an earlier one's id and text."""
        remaining = iter(messages)
        while some := list(islice(remaining, _MESSAGES_AT_ONCE)):
            if fresh := list(filter(None, map(self._if_new, some))):
                self._write(fresh)

    def _if_new(self, message: Message) -> Message | None:
        """Return the message with an id of its own: `ID+2` for a second text under one id."""
        text = message.content.strip()
        ids, checksum = self._state.ids, crc32(text.encode(errors="replace"))
        identity, number = message.id, 1
        while identity in ids and ids[identity] != checksum:
            number += 1
            identity = f"{message.id}+{number}"
        if identity in ids or not text:
            return None
        ids[identity] = checksum
        return replace(message, id=identity) if number > 1 else message

    def close(self) -> str:
        """Write and return the tree of `prose/`, whose id is the session's revision."""
        pages = {suffix: writer.close() for suffix, writer in self._pages.items()}
        return write_pages(self._objects, pages) if self._state.ids else EMPTY_TREE

    def describe(self, agent: str, session_id: str, facts: Facts) -> Session:
        """Return what `session.json` says of this prose.

        The caller adds origin and native files.
        """
        state = self._state
        started = facts.started or state.first_time
        branches = tuple(filter(None, map(self._clean, facts.branches)))
        return Session(
            agent=agent,
            session_id=session_id,
            title=" ".join((self._clean(facts.title) or "").split()) or state.opening,
            started=started,
            updated=max(filter(None, [facts.updated, state.last_time, started]), default=None),
            directory=self._clean(facts.directory),
            project=project_from_origin(self._clean(normal_origin(facts.repository or ""))),
            branch=self._clean(facts.branch),
            branches=branches if len(branches) > 1 else (),
            model=self._clean(facts.model),
            forked_from=self._clean(facts.forked_from),
            subagent_of=self._clean(facts.subagent_of),
            message_count=len(state.ids),
            quarantined=state.quarantined,
            redactions=dict(state.redactions),
            unknown_records=dict(facts.unknown_records),
        )

    def _write(self, messages: list[Message]) -> None:
        state = self._state
        try:
            lines = _ENCODER.encode_lines(messages)
        except UnicodeEncodeError:
            messages = [
                replace(m, id=well_formed(m.id), content=well_formed(m.content)) for m in messages
            ]
            lines = _ENCODER.encode_lines(messages)
        # Again, because a reader may have joined or unescaped the parts of a secret.
        if (redacted := self._redactor.json(lines, state.redactions)) is not lines:
            lines, messages = redacted, decode_page(redacted)
        # One look at them all spares nearly every message a search of its own.
        is_doubtful = is_suspicious("\0".join([message.content for message in messages]))
        flags = [m.quarantine or (is_doubtful and is_suspicious(m.content)) for m in messages]
        if any(flags):
            messages = [
                replace(m, quarantine=flag) for m, flag in zip(messages, flags, strict=True)
            ]
            lines = _ENCODER.encode_lines(messages)
            state.quarantined += sum(flags)
        self._pages[".jsonl"].write(lines)
        self._pages[".md"].write(render_messages(messages))
        if times := [message.time for message in messages if message.time]:
            state.first_time = state.first_time or times[0]
            state.last_time = max(state.last_time or "", *times)
        if not state.opening:
            state.opening = next((_title(m.content) for m in messages if m.role == "user"), "")

    def _clean(self, fact: str | None) -> str | None:
        return self._redactor.text(well_formed(fact))[:_LONGEST_FACT] if fact else None


def _title(prompt: str) -> str:
    flat = " ".join(prompt.lstrip()[: _TITLE_LETTERS * 10].split())
    return flat if len(flat) <= _TITLE_LETTERS else flat[: _TITLE_LETTERS - 1].rstrip() + "…"
