"""Print what a command replies: text for people, or exactly one JSON document for programs."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple, TextIO

import msgspec

from cly.cli.text import Line, Styled, render
from cly.store.errors import ClyError
from cly.store.system.controls import escape_json_controls

SCHEMA = 1

_json = False


class Reply(NamedTuple):
    """This is a command's result.

    An iterator among the payload's values is streamed as an array.
    """

    payload: Mapping[str, object] | msgspec.Struct = MappingProxyType({})
    text: Iterable[Line] = ()  # a generator here costs nothing under --json
    failure: ClyError | None = None  # set, beside the payload, when the work is incomplete
    paged: bool = False
    silent: bool = False  # stdout belonged to something else, such as an agent or a protocol
    exit_status: int = 0


def begin(*, json: bool) -> None:
    global _json
    _json = json
    # A stream that the caller closed is None, and its number would go to the next file opened.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    # Windows gives a pipe or a file the ANSI code page, which lacks most of the world's letters.
    encoding = "utf-8" if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def abandon_stdout() -> None:
    """Drop what is buffered for a stdout that cannot be written, and say the rest on stderr."""
    global _json
    _json = False
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def wants_json() -> bool:
    return _json


def tell(*lines: Line) -> None:
    """Say something on stderr while the command works: a warning, a preview, a log line."""
    _write(lines, sys.stderr, _colour(sys.stderr))


def show(*lines: Line) -> None:
    """Print a part of the reply's text at once, while the command goes on."""
    if not _json:
        _write(lines, sys.stdout, _colour(sys.stdout))


def warn(message: str) -> None:
    tell([Styled("warning: ", "yellow"), message])


def finish(command: str, reply: Reply) -> int:
    """Print the reply, and return the exit status."""
    failure = reply.failure
    if reply.silent:
        pass
    elif _json:
        _write_document(command, reply)
    else:
        if reply.paged and sys.stdout.isatty():
            _page(reply.text)
        else:
            _write(reply.text, sys.stdout, _colour(sys.stdout))
        if failure:
            tell([Styled("cly: ", "red"), failure.message], *filter(None, [failure.hint]))
    return failure.exit_status if failure else reply.exit_status


def _write(lines: Iterable[Line], stream: TextIO, colour: bool) -> None:
    for line in lines:
        stream.write(render(line, colour=colour) + "\n")
    stream.flush()


def _colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _page(lines: Iterable[Line]) -> None:
    import shlex
    import signal
    import subprocess
    from contextlib import suppress

    colour = _colour(sys.stdout)
    try:
        pager = subprocess.Popen(
            shlex.split(os.environ.get("CLY_PAGER") or os.environ.get("PAGER") or "less"),
            stdin=subprocess.PIPE,
            env={"LESS": "FRX", **os.environ},
        )
    except (OSError, ValueError):
        _write(lines, sys.stdout, colour)
        return
    assert pager.stdin
    # Ctrl-C is one of the pager's keys, and leaving early would leave it holding the terminal.
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with suppress(BrokenPipeError), pager, io.TextIOWrapper(pager.stdin, "utf-8") as stream:
            _write(lines, stream, colour)
    finally:
        signal.signal(signal.SIGINT, usual)


def _write_document(command: str, reply: Reply) -> None:
    document: dict[str, object] = {"schema": SCHEMA, "ok": not reply.failure, "command": command}
    if failure := reply.failure:
        document |= {"code": failure.code, "error": failure.message, "hint": failure.hint}
    payload = reply.payload
    fields = msgspec.structs.asdict(payload) if isinstance(payload, msgspec.Struct) else payload
    document |= {key: value for key, value in fields.items() if key not in document}
    # Spooled, so that a failure half-way still leaves room for one whole document.
    pieces = _encode(document)
    if _streams(document):
        from tempfile import SpooledTemporaryFile

        with SpooledTemporaryFile(max_size=32 << 20) as spool:
            for piece in pieces:
                spool.write(piece)
            spool.seek(0)
            while block := spool.read(1 << 20):
                sys.stdout.buffer.write(block)
    else:
        sys.stdout.buffer.write(b"".join(pieces))
    sys.stdout.buffer.write(b"\n")
    sys.stdout.buffer.flush()


def _streams(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_streams, value.values()))
    return isinstance(value, Iterator)


def _encode(value: object) -> Iterator[bytes]:
    if isinstance(value, Iterator):
        yield b"["
        for index, item in enumerate(value):
            yield b"," if index else b""
            yield from _encode(item)
        yield b"]"
    elif isinstance(value, dict) and _streams(value):
        for index, (key, item) in enumerate(value.items()):
            yield (b"," if index else b"{") + _encode_whole(key) + b":"
            yield from _encode(item)
        yield b"}"
    else:
        yield _encode_whole(value)


def _encode_whole(value: object) -> bytes:
    try:
        data = msgspec.json.encode(value, enc_hook=os.fspath)
    except UnicodeEncodeError:  # A file name that is not UTF-8.
        import json

        data = json.dumps(msgspec.to_builtins(value, enc_hook=os.fspath)).encode()
    return escape_json_controls(data)
