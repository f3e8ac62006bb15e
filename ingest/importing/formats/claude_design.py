"""Read a chat of Claude Design, as `design_chats/ID.json` of a claude.ai data export holds it."""

from collections.abc import Iterator
from itertools import groupby

from cly.ingest.importing.formats.format import (
    Conversation,
    Fields,
    Format,
    list_field,
    object_field,
    text_field,
    time_field,
)
from cly.store.model import Message, Role, Session
from cly.store.system.times import stored_time

_ROLES: dict[str | None, Role] = {"user": "user", "assistant": "assistant"}


class ClaudeDesign(Format):
    def recognises(self, fields: Fields) -> bool:
        is_own_shape = "agent" in fields or "session_id" in fields
        return "uuid" in fields and isinstance(fields.get("messages"), list) and not is_own_shape

    def read(self, fields: Fields) -> Conversation:
        session = Session(
            agent="claude-ai",
            session_id=text_field(fields, "uuid") or "",
            title=text_field(fields, "title") or "",
            started=time_field(fields, "created_at"),
            updated=time_field(fields, "updated_at"),
        )
        messages = []
        for native in list_field(fields, "messages"):
            if isinstance(native, dict) and (role := _ROLES.get(text_field(native, "role"))):
                body = object_field(native, "content") or native
                time = stored_time(body.get("timestamp") or native.get("created_at"))
                for speaker, pieces in groupby(_pieces(body, role), key=lambda piece: piece[0]):
                    text = "\n\n".join(text for _, text in pieces if text)
                    messages.append(Message("", speaker, time, text))
        return Conversation(session, messages)


def _pieces(body: Fields, role: Role) -> Iterator[tuple[Role, str | None]]:
    """Yield who said what. The words with which the person interrupts are inside the answer."""
    blocks = [block for block in list_field(body, "contentBlocks") if isinstance(block, dict)]
    if not any(block.get("type") == "text" for block in blocks):
        yield role, text_field(body, "content")
    for block in blocks:
        if block.get("type") == "text":
            yield role, text_field(block, "text")
        elif block.get("type") == "user_interjection":
            yield "user", text_field(object_field(block, "message"), "content")
