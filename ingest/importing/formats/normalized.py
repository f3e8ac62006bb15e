"""Read cly's own shape: an agent, a session id, and messages with a role and content."""

from contextlib import suppress

from cly.ingest.importing.formats.format import Conversation, Fields, text_field, time_field
from cly.ingest.importing.report import Refusal
from cly.store.model import Message, Role, Session
from cly.store.system.text import well_formed

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}


class Normalized:
    def recognises(self, fields: Fields) -> bool:
        return any(key in fields for key in ("agent", "session_id", "messages"))

    def read(self, fields: Fields) -> Conversation:
        listed, session_id = fields.get("messages"), fields.get("session_id")
        if not isinstance(listed, list):
            raise Refusal("`messages` must be a list")
        is_number = type(session_id) is int
        session = Session(
            agent=text_field(fields, "agent") or "",
            session_id=str(session_id) if is_number else text_field(fields, "session_id") or "",
            title=text_field(fields, "title") or "",
            started=time_field(fields, "started"),
            updated=_optional_time(fields, "updated"),
            directory=text_field(fields, "directory"),
            branch=_optional_text(fields, "branch"),
            model=_optional_text(fields, "model"),
        )
        return Conversation(session, [_message(each, n) for n, each in enumerate(listed, 1)])


def _message(fields: object, number: int) -> Message:
    if not isinstance(fields, dict):
        raise Refusal(f"message {number} must be an object with `role` and `content`")
    written, content = fields.get("role"), fields.get("content")
    role = _ROLES.get(written.strip().lower()) if isinstance(written, str) else None
    if not role:
        found = f"the role {written!r}" if isinstance(written, str) else "no role"
        raise Refusal(f"message {number} has {found}; only user and assistant are accepted")
    if not isinstance(content, str):
        raise Refusal(f"the content of message {number} must be a string")
    return Message("", role, _optional_time(fields, "time"), well_formed(content))


# `cly show --json` has these fields. Another exporter may mean something else by their names.
def _optional_time(fields: Fields, key: str) -> str | None:
    with suppress(Refusal):
        return time_field(fields, key)
    return None


def _optional_text(fields: Fields, key: str) -> str | None:
    return text_field(fields, key) if isinstance(fields.get(key), str) else None
