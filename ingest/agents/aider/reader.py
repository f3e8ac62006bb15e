"""Aider: one Markdown history a project, holding many sessions and no ids."""

import codecs
import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from cly.ingest import layout
from cly.ingest.parsing import BaseParser, State
from cly.ingest.reader import Archive, Parser, Reader, Source, SourceFile
from cly.ingest.scan import Found, Scan, stamp
from cly.store.errors import ClyError
from cly.store.system.encoding import decode_text, text_encoding
from cly.store.system.times import format_time

_HISTORY = ".aider.chat.history.md"
_START = r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"
_SEARCH_DEPTH = 3
_BLOCK_BYTES = 1 << 20

# Aider ends its own lines with two spaces, which tells them from a reply's headings and quotes.
_OWN_LINES = r"""(?mx)
    ^(?P<typed>(?:\#\#\#\#(?:[ ].*)?[ ][ ]\n)+)
  | ^(?:>.*(?<=[ ][ ])\n | >[ ].*\n(?:[^>\n].*\n)*?[^>\n].*(?<=[ ][ ])\n)
     (?:>.*(?<=[ ][ ])\n
       | >[ ].*\n(?:(?!>[ ]|\#\#\#\#[ ]).*\n)*?(?!>[ ]|\#\#\#\#[ ]).*(?<=[ ][ ])\n)*
"""
# Where an editor has trimmed those spaces, only code fences protect a reply's lines.
_TRIMMED_LINES = r"""(?mx)
    ^(?P<fence>```.*\n(?:(?!```).*\n)*+```)
  | ^(?P<typed>(?:\#\#\#\#(?:[ ].*)?\n)+)
  | ^(?:>(?:[ ].*)?\n)+
"""
_PROMPTING_COMMANDS = ("ask", "code", "architect", "context", "help")
_ANSWER = r".* \(Y\)es/\(N\)o\S* \[\w+\]: \w+"
# Aider logs what it sends of its own accord as it logs a prompt.
_OWN_PROMPT = r"""(?sx)
    \#[ ]Fix[ ]any[ ]errors[ ]below,[ ]if[ ]possible\.
  | \#[ ]Question:[ ].*\n\#[ ]Relevant[ ]docs:
  | I[ ]ran[ ]this[ ]command:\n.*\nAnd[ ]got[ ]this[ ]output:
  | I've[ ]written[ ]your[ ]instructions[ ]in[ ]comments[ ]in[ ]the[ ]code
  | (?:/ask\n)?Find[ ]the[ ]"AI"[ ]comments[ ]below
"""
_REASONING = "thinking-content-7bbeb8e1441453ad999a0bbba8a46d4b"


class _Span(Struct, array_like=True):
    """One launch of Aider within the history."""

    started: str
    offset: int
    length: int = 0
    checksum: int = 0
    has_prompt: bool = False


class AiderParser(BaseParser[State]):
    def is_document(self, name: str) -> bool:
        return True

    def document(self, name: str, data: bytes) -> None:
        header, _, text = (decode_text(data, guess_for=name) + "\n").partition("\n")
        if start := re.search(_START, header):
            self.facts.started = _local_time(start[1])
        if model := re.search(r"\n> (?:Main m|M)odel: (\S+)", text[:20000]):
            self.facts.model = model[1]
        is_intact = re.search(r"(?m)^(?:>|####) .*  $", text)
        position, echo, ran_command = 0, None, False
        for own in re.finditer(_OWN_LINES if is_intact else _TRIMMED_LINES, text):
            if own.lastgroup == "fence":
                continue
            # An architect's reply is sent on to the editor, and so logged again.
            echo = self._reply(text[position : own.start()], ran_command) or echo
            position = own.end()
            if own["typed"]:
                ran_command = bool(re.match(r"#### (?:!|/(?:run|test|git|lint)\b)", own["typed"]))
                echo = self._prompt(own["typed"], echo)
        self._reply(text[position:], ran_command)

    def _reply(self, text: str, ran_command: bool) -> str:
        """Say and return the reply in the text between two blocks of Aider's own lines."""
        # A reply begins after a blank line. A command's output has `>` on its first line only.
        if ran_command and not text.startswith("\n"):
            text = text.partition("  \n\n")[2]
        text = text.strip()
        if text.startswith(f"<{_REASONING}>"):
            text = text.partition(f"</{_REASONING}>")[2].strip()
        self.say(None, "assistant", None, text)
        return text

    def _prompt(self, block: str, echo: str | None) -> str | None:
        """Return what Aider logs again when a command such as `/ask` sends it on."""
        text = "\n".join([line[5:].removesuffix("  ") for line in block.split("\n")]).strip()
        if text in (echo, "<blank>") or text.startswith("!") or re.fullmatch(_ANSWER, text):
            return None
        if re.match(_OWN_PROMPT, text):
            return None
        command = re.fullmatch(r"/([\w-]+)(?:\s+(.*))?", text, re.DOTALL)
        sent = command[2] if command and command[1] in _PROMPTING_COMMANDS else None
        if sent or not command:
            self.say(None, "user", None, text)
        return sent


def _local_time(text: str) -> str | None:
    try:
        return format_time(datetime.fromisoformat(text).astimezone())
    except (ValueError, OverflowError, OSError):
        return None


class AiderReader(Reader):
    agent = "aider"
    version = 2
    formats = "Markdown chat history"

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        is_folder = store.is_dir()
        for path, status in _histories(scan, str(store)) if is_folder else scan.walk(store):
            try:
                spans = scan.remember(
                    f"{path}\nlaunches", stamp(status), list[_Span], partial(_spans, path)
                )
            except OSError as error:
                scan.fail(path, error.strerror or str(error))
                continue
            if status.st_size and not any(span.started for span in spans):
                scan.needs_export(path, "it has no `# aider chat started at` line")
            elif spans and not spans[0].started:
                scan.unknown(path, "has prompts before its first `# aider chat started at` line")
            # The project's name, not its path, so that a moved or synced history keeps its ids.
            project = zlib.crc32(os.fsencode(os.path.basename(layout.parent(path))))
            launches: dict[str, int] = {}
            for span in spans:
                count = launches[span.started] = launches.get(span.started, 0) + 1
                if not (span.started and span.has_prompt):
                    continue
                moment = re.sub("[-:]", "", span.started).replace(" ", "-")
                session_id = f"{moment}-{project:08x}" + (f"-{count}" if count > 1 else "")
                version = f"{span.length}:{span.checksum}"
                place = (span.started, str(span.offset), str(span.length))
                yield Source(
                    session_id, str(store), path, version, span.length, status.st_mtime, place
                )

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        started, offset, length = source.related
        excerpt = partial(_excerpt, source.path, _Span(started, int(offset), int(length)))
        history = SourceFile("history.md", produce=excerpt, format="text", parsed=True)
        return [*layout.directory_file(layout.parent(source.path)), history]

    def parser(self, checkpoint: bytes | None) -> Parser:
        return AiderParser(State, checkpoint)


def _histories(scan: Scan, folder: str, depth: int = _SEARCH_DEPTH) -> Iterator[Found]:
    yield from layout.below(scan, folder, _HISTORY)
    if depth and not os.path.lexists(os.path.join(folder, ".git")):  # it lies at a repository's top
        for name in layout.names(scan, folder):
            child = os.path.join(folder, name)
            if name[0] != "." and name != "node_modules" and os.access(child, os.R_OK | os.X_OK):
                yield from _histories(scan, child, depth - 1)


def _open(path: str) -> BinaryIO:
    """Open the history as UTF-8, which it already is unless an editor saved it."""
    with open(path, "rb") as file:
        start = file.read(4)
        if start.startswith(codecs.BOM_UTF8) or text_encoding(start) != "utf-8":
            file.seek(0)
            return io.BytesIO(decode_text(file.read(), errors="replace").encode())
    return open(path, "rb")


def _spans(path: str) -> list[_Span]:
    """Return the launches. Prompts before the first of them give a span without a start."""
    spans, offset, start = [_Span("", 0)], 0, re.compile(_START.encode())
    with _open(path) as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            taken = 0
            for match in start.finditer(block):
                if match.start() == 0 or block[match.start() - 1] in b"\r\n":
                    _grow(spans[-1], block[taken : match.start()])
                    taken = match.start()
                    spans.append(_Span(match[1].decode(), offset + taken))
            _grow(spans[-1], block[taken:])
            offset += len(block)
    return spans if spans[0].has_prompt else spans[1:]


def _grow(span: _Span, data: bytes) -> None:
    span.length += len(data)
    span.has_prompt = span.has_prompt or b"#### " in data
    span.checksum = zlib.crc32(data, span.checksum)


def _excerpt(path: str, span: _Span) -> Iterator[bytes]:
    with _open(path) as file:
        file.seek(span.offset)
        text = decode_text(file.read(span.length), guess_for=path)
    if span.started not in text.partition("\n")[0]:
        raise ClyError("the history changed while it was read", code="source-unreadable")
    yield text.rstrip("\n").encode() + b"\n"


READER = AiderReader()
