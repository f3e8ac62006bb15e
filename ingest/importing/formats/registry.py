"""Recognise the format of a JSON value, and check the names that it gives its session."""

import re

from msgspec.structs import replace

from cly.ingest.agents.catalog import CATALOG
from cly.ingest.importing.formats.chatgpt import ChatGpt
from cly.ingest.importing.formats.claude_ai import ClaudeAi
from cly.ingest.importing.formats.claude_design import ClaudeDesign
from cly.ingest.importing.formats.format import Conversation, Format
from cly.ingest.importing.formats.normalized import Normalized
from cly.ingest.importing.report import Refusal
from cly.store.tree.layout import WINDOWS_DEVICE

FORMATS: tuple[Format, ...] = (ChatGpt(), ClaudeAi(), ClaudeDesign(), Normalized())

_SLUG = re.compile(r"[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9_-])?")
_PATH_LIKE = re.compile(r"[/\\\x00-\x1f\x7f]|\A\.+\Z|\A[A-Za-z]:")
_LONGEST_ID = 200


def read_conversation(value: object) -> Conversation:
    if isinstance(value, dict) and "messages" not in value and "session" in value:
        value = value["session"]  # The envelope of `cly show --json`.
    for each in FORMATS:
        if isinstance(value, dict) and each.recognises(value):
            session, messages = each.read(value)
            session = replace(
                session, agent=_agent(session.agent), session_id=_id(session.session_id)
            )
            return Conversation(session, [m for m in messages if m.content.strip()])
    raise Refusal(
        "not a conversation: expected an object with `agent`, `session_id` and `messages`, "
        "or one from a ChatGPT or claude.ai export"
    )


def _agent(name: str) -> str:
    if not name:
        raise Refusal("`agent` is missing")
    if not _SLUG.fullmatch(name):
        raise Refusal(f"the agent {name!r} is not a lowercase slug such as my-agent")
    if WINDOWS_DEVICE.fullmatch(name):
        raise Refusal(f"the agent {name!r} is a reserved name on Windows; choose another")
    return next((agent.name for agent in CATALOG.values() if name in agent.imported_as), name)


def _id(written: str) -> str:
    name = written.strip()
    if not name:
        raise Refusal("`session_id` is missing")
    if len(name) > _LONGEST_ID:
        raise Refusal(f"`session_id` is longer than {_LONGEST_ID} characters")
    if _PATH_LIKE.search(name):
        raise Refusal(f"the session id {name!r} looks like a path; use a plain name")
    if WINDOWS_DEVICE.fullmatch(name):
        raise Refusal(f"the session id {name!r} is a reserved name on Windows; choose another")
    return name
