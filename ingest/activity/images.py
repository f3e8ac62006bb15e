"""Find the images that a person pasted, in any agent's records, by how they are encoded."""

import base64
import re
from collections.abc import Iterator
from hashlib import blake2b

from msgspec import Struct

from cly.ingest.activity.values import dig, objects, word
from cly.store.system.times import stored_time

# The bytes tell the type, whatever the record claims. None of these formats can hold a script.
_FORMATS = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)",
    re.DOTALL,
)
# How those four start in base64, as a whole string or in a data URL.
_STARTS = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR")
_TIME_KEYS = ("timestamp", "time", "time_created")
# What tools returned, and the copy of the history that a compaction keeps.
_NOT_PASTED = re.compile("tool|function|compacted", re.IGNORECASE)
_DEEPEST = 12


class Image(Struct, frozen=True):
    key: str  # a digest of its bytes
    time: str
    media_type: str
    data: bytes

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


def images_in(page: bytes) -> Iterator[Image]:
    """Yield the pasted images in one page of a native file, in their order."""
    if b"image/" not in page:
        return
    lines = [line for line in page.split(b"\n") if b"image/" in line]
    # A document that is spread over lines is one record.
    is_document = page.lstrip().startswith((b"{\n", b"{\r\n"))
    for record in objects(
        (b" ".join(page.splitlines()) if is_document else b"\n".join(lines)) + b"\n"
    ):
        yield from _walk(record, "", _DEEPEST)


def _walk(value: object, time: str, depth: int) -> Iterator[Image]:
    if isinstance(value, str):
        yield from _decoded(value, time)
    elif depth and isinstance(value, list):
        for inner in value:
            yield from _walk(inner, time, depth - 1)
    elif depth and isinstance(value, dict):
        if _NOT_PASTED.search(word(value, "type") + word(value, "role")):
            return
        times = (stored_time(dig(value, key)) for key in _TIME_KEYS)
        time = time or next(filter(None, times), "")
        for key, inner in value.items():
            if not _NOT_PASTED.search(key):
                yield from _walk(inner, time, depth - 1)


def _decoded(text: str, time: str) -> Iterator[Image]:
    encoded = text.partition(";base64,")[2] if text.startswith("data:image/") else text
    if not encoded.startswith(_STARTS):
        return
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:
        return
    if found := _FORMATS.match(data):
        yield Image(
            blake2b(data, digest_size=10).hexdigest(), time, f"image/{found.lastgroup}", data
        )
