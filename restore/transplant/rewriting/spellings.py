"""List the ways in which a transcript writes one path, and write its replacement alike."""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import quote

from cly.store.system.unicode_paths import unicode_forms

_FILE_URL = "file://"


class Spelling(NamedTuple):
    """This is one way to write a path: as `text`, with `separator` between its components."""

    text: bytes
    separator: bytes
    form: Literal["native", "slashes", "url"]
    depth: int | None  # how often it was escaped for JSON; None where the text does not tell


def is_windows(path: str) -> bool:
    return bool(re.match(r"[A-Za-z]:([\\/]|$)|\\\\", path))


def normalized(path: str) -> str:
    """Strip a trailing separator. A root or relative path would match too much, and gives ""."""
    if is_windows(path):
        path = path.replace("/", "\\").removeprefix("\\\\?\\").rstrip("\\")
        return path if len(path) > 2 else ""
    return path.rstrip("/") if path.startswith("/") else ""


def escaped(text: str, depth: int, *, ascii_only: bool = False) -> bytes:
    for _ in range(depth):
        text = json.dumps(text, ensure_ascii=ascii_only)[1:-1]
    return text.encode(errors="backslashreplace")


def as_url(path: str) -> bytes:
    """Spell a path as a URL with its scheme, since a drive then has a slash before it."""
    if is_windows(path):
        path = path.replace("\\", "/")
        path = path[2:] if path.startswith("//") else f"/{path}"
    return (_FILE_URL + quote(path, safe="/:@!$&'()*+,;=", errors="replace")).encode()


def spellings(path: str, least_depth: int) -> list[Spelling]:
    """List the ways in which a path may be written.

    `least_depth` is 1 in JSON, where a call's arguments are often JSON within JSON.
    """
    found: dict[bytes, Spelling] = {}
    for form in unicode_forms(path):
        for spelling in _spellings(form, range(least_depth, least_depth + 2)):
            known = found.setdefault(spelling.text, spelling)
            if known.depth != spelling.depth:
                found[spelling.text] = known._replace(depth=None)
    return list(found.values())


def respell(path: str, like: Spelling, depth: int) -> tuple[bytes, bytes]:
    """Spell another path in the same manner, and return it with its separator."""
    if like.form == "url":
        return as_url(path), b"/"
    if not is_windows(path):
        return escaped(path, depth), b"/"
    if like.form == "slashes":
        return escaped(path.replace("\\", "/"), depth), b"/"
    return escaped(path, depth), escaped("\\", depth)


def _spellings(path: str, depths: range) -> Iterator[Spelling]:
    variants = [path]
    if is_windows(path) and path[1] == ":":
        variants.append(path[0].swapcase() + path[1:])
    for variant in variants:
        yield Spelling(as_url(variant), b"/", "url", None)
        for depth in depths:
            if is_windows(path):
                yield from _escapes(variant, "\\", "native", depth)
                yield from _escapes(variant.replace("\\", "/"), "/", "slashes", depth)
            else:
                yield from _escapes(variant, "/", "native", depth)
    if len(variants) > 1:  # Git Bash, which agents run their commands in
        in_bash = f"/{path[0].lower()}{path[2:]}".replace("\\", "/")
        for depth in depths:
            yield from _escapes(in_bash, "/", "slashes", depth)


def _escapes(
    path: str, separator: str, form: Literal["native", "slashes"], depth: int
) -> Iterator[Spelling]:
    in_ascii = escaped(path, depth, ascii_only=True)
    capitals = re.sub(rb"(?<=\\u)[0-9a-f]{4}", lambda digits: digits[0].upper(), in_ascii)
    for text in (escaped(path, depth), in_ascii, capitals):
        yield Spelling(text, escaped(separator, depth), form, depth)
        if separator == "/" and depth == 1:
            yield Spelling(text.replace(b"/", b"\\/"), b"\\/", form, depth)
