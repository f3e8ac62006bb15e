"""Read a conversation of a ChatGPT data export: a tree of nodes, whose every branch is kept."""

from collections import defaultdict
from collections.abc import Iterator

from cly.ingest.importing.formats.format import (
    Conversation,
    Fields,
    Format,
    list_field,
    object_field,
    or_images,
    text_field,
    time_field,
)
from cly.ingest.prose import dictionaries
from cly.store.model import Message, Session
from cly.store.system.times import stored_time
from cly.store.tree.widget_markers import without_markers


class ChatGpt(Format):
    def recognises(self, fields: Fields) -> bool:
        return isinstance(fields.get("mapping"), dict) and "agent" not in fields

    def read(self, fields: Fields) -> Conversation:
        model = text_field(fields, "default_model_slug")
        started = time_field(fields, "create_time")
        timed = []
        for native, time in _in_tree_order(object_field(fields, "mapping")):
            if message := _message(native):
                timed.append((time, message))
                model = text_field(object_field(native, "metadata"), "model_slug") or model
        session = Session(
            agent="chatgpt",
            session_id=text_field(fields, "conversation_id") or text_field(fields, "id") or "",
            title=text_field(fields, "title") or "",
            started=started,
            updated=time_field(fields, "update_time"),
            model=model,
        )
        timed.sort(key=lambda pair: pair[0])
        return Conversation(session, [message for _, message in timed])


def _in_tree_order(nodes: Fields) -> Iterator[tuple[Fields, str]]:
    """Yield each node's message, with a time for sorting that is never before its parent's."""
    children = defaultdict[str | None, list[str]](list)
    for name in nodes:
        parent = object_field(nodes, name).get("parent")
        children[parent if isinstance(parent, str) and parent in nodes else None].append(name)
    # Every name is there as a last resort, so that a cycle of parents loses nothing.
    waiting = [(name, "") for name in reversed([*children[None], *nodes])]
    seen = set()
    while waiting:
        name, earliest = waiting.pop()
        if name not in seen:
            seen.add(name)
            message = object_field(object_field(nodes, name), "message")
            time = max(earliest, stored_time(message.get("create_time")) or "")
            yield message, time
            waiting += ((child, time) for child in reversed(children[name]))


def _message(native: Fields) -> Message | None:
    role = object_field(native, "author").get("role")
    content, metadata = object_field(native, "content"), object_field(native, "metadata")
    is_prose = (
        role in ("user", "assistant")
        and native.get("recipient") in (None, "all")
        and content.get("content_type") in ("text", "multimodal_text")
        and not metadata.get("is_visually_hidden_from_conversation")
        and not metadata.get("is_user_system_message")
    )
    if not is_prose:
        return None
    parts = list_field(content, "parts")
    text = "\n\n".join(filter(None, map(_part_text, parts)))
    if role == "user":
        kinds = [part.get("content_type") for part in dictionaries(parts)]
        text = or_images(text, kinds.count("image_asset_pointer"))
    time = stored_time(native.get("create_time"))
    return Message("", "user" if role == "user" else "assistant", time, without_markers(text))


def _part_text(part: object) -> str | None:
    if isinstance(part, dict) and part.get("content_type") == "audio_transcription":
        part = part.get("text")
    return part if isinstance(part, str) else None
