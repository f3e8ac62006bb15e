"""Provide a base for parsers, which carries state between captures and gathers whole documents."""

import json
import zlib
from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, field

from cly.ingest.reader import Complain, Facts
from cly.ingest.records import Records, count_unknown
from cly.store.errors import ClyError
from cly.store.model import Message, Role
from cly.store.system.encoding import decode_text
from cly.store.system.text import well_formed
from cly.store.system.times import stored_time

# A native file of this name holds the working directory, for formats whose records do not.
DIRECTORY = "directory"
LARGEST_DOCUMENT = 1_000_000_000  # Unlike a log, it is held in memory.

JSON_FAILURES = (msgspec.MsgspecError, ValueError, RecursionError)

Time = str | float | None
T = TypeVar("T")


class Block(Struct, gc=False):
    """This is one piece of a message, in the shape that most model APIs share."""

    type: str | None = "text"
    text: str | None = None


Content = str | list[Block] | None


class Remembered(Struct):
    facts: Facts = field(default_factory=Facts)


class State(Remembered):
    """This holds all that a parser remembers. Subclass it to remember more."""

    said: int = 0
    # A message that the next record may still extend or replace.
    held: Message | None = None


R = TypeVar("R", bound=Remembered)
S = TypeVar("S", bound=State)


class Resumable(Generic[R]):
    """This is a parser whose `state` is its checkpoint."""

    def __init__(self, shape: type[R], checkpoint: bytes | None) -> None:
        self.state = msgspec.msgpack.decode(checkpoint, type=shape) if checkpoint else shape()
        self.facts = self.state.facts

    def checkpoint(self) -> bytes | None:
        return msgspec.msgpack.encode(self.state)


class BaseParser(Resumable[S]):
    """This is the base of most parsers.

    Implement `lines` for logs and `document` for `*.json` files, and call `say` from them.
    """

    def __init__(self, shape: type[S], checkpoint: bytes | None) -> None:
        super().__init__(shape, checkpoint)
        self._ready: list[Message] = []
        self._gathering = ""
        self._chunks: list[bytes] = []

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        """Take whole lines of a log."""

    def document(self, name: str, data: bytes) -> None:
        """Take the whole of a file that `is_document`."""

    def is_document(self, name: str) -> bool:
        return name.endswith(".json")

    def say(self, identity: str | None, role: Role, time: Time, text: str | None) -> None:
        """Add a message, unless it is blank. One with no id is known by its position."""
        if text and not text.isspace():
            self.release()
            self._ready.append(self._message(identity, role, time, text.strip()))

    def hold(self, identity: str | None, role: Role, time: Time, text: str) -> None:
        """Start a message that stays open to `extend` until the next one starts."""
        self.release()
        self.state.held = self._message(identity, role, time, text)

    def extend(self, text: str) -> None:
        if held := self.state.held:
            self.state.held = Message(held.id, held.role, held.time, held.content + text)

    def release(self) -> None:
        held, self.state.held = self.state.held, None
        if held and (text := held.content.strip()):
            self._ready.append(Message(held.id, held.role, held.time, text))

    def details(self, name: str, data: bytes, shape: type[T]) -> T:
        """Decode a side file. Damage there costs its facts, not the conversation."""
        try:
            return decode_document(data, shape)
        except ClyError:
            count_unknown(self.facts, f"unreadable {name}")
            return shape()

    def feed(self, name: str, chunk: bytes, complain: Complain) -> Iterable[Message]:
        if name != self._gathering:
            self._end_document()
        if name == DIRECTORY:
            self.facts.directory = self.facts.directory or _first_line(chunk)
        elif self.is_document(name):
            self._gather(name, chunk)
        else:
            self.lines(name, chunk, complain)
        return self._take()

    def finish(self) -> Iterable[Message]:
        self._end_document()
        self.release()
        return self._take()

    def checkpoint(self) -> bytes | None:
        return None if self._gathering else super().checkpoint()

    def _message(self, identity: str | None, role: Role, time: Time, text: str) -> Message:
        self.state.said += 1
        return Message(identity or f"#{self.state.said}", role, stored_time(time), text)

    def _take(self) -> list[Message]:
        ready, self._ready = self._ready, []
        return ready

    def _gather(self, name: str, chunk: bytes) -> None:
        self._gathering = name
        self._chunks.append(chunk)
        check_document_size(sum(map(len, self._chunks)))

    def _end_document(self) -> None:
        name, data = self._gathering, b"".join(self._chunks)
        self._gathering, self._chunks = "", []
        if name:
            self.document(name, data)


def records(shape: type[T], chunk: bytes, complain: Complain) -> list[T]:
    """Return the lines of `chunk` as `shape`, with a complaint for each that is damaged."""
    decoder: Records[T] = _decoder(shape)  # type: ignore[arg-type]
    return decoder.decode(chunk, complain)


def _first_line(chunk: bytes) -> str | None:
    return chunk.strip(b"\r\n").partition(b"\n")[0].rstrip(b"\r").decode(errors="replace") or None


@cache
def _decoder(shape: Any) -> Records[Any]:
    return Records(shape)


def check_document_size(size: int) -> None:
    if size > LARGEST_DOCUMENT:
        cause = f"it is one document of over {LARGEST_DOCUMENT // 1_000_000:,} MB."
        raise ClyError(cause, hint="Split it, or exclude it.", code="source-unreadable")


def decode_document(data: bytes, shape: type[T]) -> T:
    """Decode one JSON document in any encoding, or raise ClyError."""
    try:
        try:
            return msgspec.json.decode(data, type=shape)
        except JSON_FAILURES:
            return msgspec.json.decode(repaired_json(data), type=shape)
    except JSON_FAILURES as error:
        known = isinstance(error, msgspec.ValidationError)
        cause = f"unexpected content: {error}." if known else "not valid JSON."
        hint = "If the agent was writing it, capture again."
        raise ClyError(cause, hint=hint, code="source-unreadable") from None


def repaired_json(data: bytes) -> bytes:
    """Return one line of UTF-8, from JSON with a BOM, in UTF-16, or with lone surrogates."""
    value = json.loads(decode_text(data, guess_for="a JSON document"), strict=False)
    return well_formed(json.dumps(value, ensure_ascii=False)).encode()


def texts(content: Content) -> list[str]:
    """Return the text blocks of a message."""
    if isinstance(content, str):
        return [content]
    return [block.text for block in content or () if block.text and block.type == "text"]


def images_in(content: Content) -> int:
    """Return the number of a message's image blocks."""
    return sum(block.type == "image" for block in content) if isinstance(content, list) else 0


def is_wrapped(text: str, *tags: str) -> bool:
    """Tell whether all of `text` is an injected block. A prompt may start with the same tag."""
    text = text.strip()
    return text.startswith("<") and any(
        text.startswith(f"<{tag}>") and text.endswith(f"</{tag}>") for tag in tags
    )


def between(text: str, tag: str) -> str | None:
    """Return what the outermost `<tag>` pair holds."""
    _, opened, rest = text.partition(f"<{tag}>")
    inner, closed, _ = rest.rpartition(f"</{tag}>")
    return inner if opened and closed else None


def digest(role: str, text: str) -> int:
    """Return a checksum of a message.

    It recognizes the message where an agent restates its history without the ids.
    """
    data = f"{role} {text}".encode()
    return zlib.crc32(data) << 32 | zlib.adler32(data)
