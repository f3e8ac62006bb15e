"""Read a conversation of a claude.ai data export."""

import re

from cly.ingest.importing.formats.format import (
    Conversation,
    Fields,
    list_field,
    or_images,
    text_field,
    time_field,
)
from cly.ingest.prose import dictionaries
from cly.store.model import Message, Role, Session
from cly.store.system.times import stored_time

_IMAGE_NAME = r"(?i)\.(png|jpe?g|gif|webp|heic)$"
_ROLES: dict[str | None, Role] = {"human": "user", "user": "user", "assistant": "assistant"}


class ClaudeAi:
    def recognises(self, fields: Fields) -> bool:
        return isinstance(fields.get("chat_messages"), list) and "agent" not in fields

    def read(self, fields: Fields) -> Conversation:
        session = Session(
            agent="claude-ai",
            session_id=text_field(fields, "uuid") or "",
            title=text_field(fields, "name") or "",
            started=time_field(fields, "created_at"),
            updated=time_field(fields, "updated_at"),
            model=text_field(fields, "model"),
        )
        messages = [
            Message("", role, stored_time(native.get("created_at")), _text(native, role))
            for native in list_field(fields, "chat_messages")
            if isinstance(native, dict) and (role := _ROLES.get(text_field(native, "sender")))
        ]
        return Conversation(session, messages)


def _text(native: Fields, role: Role) -> str:
    files = dictionaries(native.get("files")) if role == "user" else []
    images = [each for each in files if re.search(_IMAGE_NAME, str(each.get("file_name")))]
    return or_images(_said(native), len(images))


def _said(native: Fields) -> str:
    """Return what a message says.

    Where there are blocks, `text` is a rendering of them all, reasoning and tools included.
    """
    blocks = [block for block in list_field(native, "content") if isinstance(block, dict)]
    if not blocks:
        return text_field(native, "text") or ""
    texts = (text_field(block, "text") for block in blocks if block.get("type") == "text")
    return "\n\n".join(filter(None, texts))
