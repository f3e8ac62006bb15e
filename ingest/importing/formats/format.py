"""Define what every import format provides, and the readings of fields that they share."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from cly.ingest.importing.report import Refusal
from cly.ingest.prose import with_images
from cly.store.model import Message, Session
from cly.store.system.text import well_formed
from cly.store.system.times import parse_time, stored_time

Fields = Mapping[str, object]


class Conversation(NamedTuple):
    """This is a conversation as the file has it: not redacted, and with no message ids."""

    session: Session
    messages: list[Message]


class Format(Protocol):
    def recognises(self, fields: Fields) -> bool: ...

    def read(self, fields: Fields) -> Conversation:
        """Return the conversation in `fields`, or raise Refusal, which names the field."""


def text_field(fields: Fields, key: str) -> str | None:
    value = fields.get(key)
    if value is not None and not isinstance(value, str):
        raise Refusal(f"`{key}` must be a string")
    return well_formed(value) if value else None


def time_field(fields: Fields, key: str) -> str | None:
    value = fields.get(key)
    if value in (None, "", 0):
        return None
    try:
        stored = parse_time(value) if isinstance(value, str) else stored_time(value)
    except ValueError as error:
        raise Refusal(f"`{key}`: {error}") from None
    if not stored or value is True:
        raise Refusal(f"`{key}` is not a date")
    return stored


def object_field(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    return value if isinstance(value, dict) else {}


def list_field(fields: Fields, key: str) -> list[object]:
    value = fields.get(key)
    return value if isinstance(value, list) else []


def or_images(text: str, images: int) -> str:
    """Return a prompt's text, or markers for its images if it has none.

    Text stays as it is, because an imported message is known again by its text alone.
    """
    return text if text.strip() else with_images("", images)
