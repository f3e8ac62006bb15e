"""Inventing the turns of one session, and counting what a capture must find in it."""

import base64
import json
import os
import random
import re
import string
import struct
import uuid
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from tests.rig.corpus.texts import Texts

Record = dict[str, Any]

# These follow real Claude Code transcripts; docs/testing.md compares the two.
CALLS_PER_PROMPT = 10
EDIT_RATE = 0.22
LONGEST_EDITED_LINES = 700
IMAGE_RATE = 0.003
SECRET_RATE = 0.002
NON_ASCII = [
    "接続プールが枯渇しました。",
    "数据库迁移失败了，请检查索引。",
    "캐시를 비워 주세요.",
    "Die Größe stimmt nicht überein.",
    "Проверь журнал ошибок.",
    "Ça marche 🎉 👩‍💻",
    "line\u2028separator",
]


@dataclass
class Session:
    """One transcript: its manifest entry, and the state needed to append to it."""

    agent: str
    id: str
    path: str
    cwd: str
    branch: str
    clock: str
    needle: str  # a word found in this session's prose and nowhere else
    last_record: str | None = None
    bytes: int = 0
    lines: int = 0
    user_messages: int = 0
    assistant_messages: int = 0
    prose_bytes: int = 0
    images: int = 0
    secrets: list[dict[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Edit:
    original: str  # the whole file
    old: list[str]
    new: list[str]


@dataclass(frozen=True)
class ToolRun:
    """A tool call with its result; `file` is set for reads and edits, `image` for screenshots."""

    command: str
    output: str = ""
    file: str | None = None
    image: str | None = None
    edit: Edit | None = None


class Author(ABC):
    """Invents the turns of one session; subclasses give them an agent's record shapes."""

    def __init__(self, session: Session, texts: Texts, rng: random.Random) -> None:
        self.session = session
        self.texts = texts
        self.rng = rng
        self.now = datetime.fromisoformat(session.clock)
        self.working_set = rng.sample(texts.names, 6)

    @abstractmethod
    def opening(self) -> Iterator[Record]: ...

    @abstractmethod
    def user(self, text: str) -> Iterator[Record]: ...

    @abstractmethod
    def thinking(self) -> Iterator[Record]: ...

    @abstractmethod
    def assistant(self, text: str, *, final: bool) -> Iterator[Record]: ...

    @abstractmethod
    def tool(self, run: ToolRun) -> Iterator[Record]: ...

    def append(self, home: Path, until_bytes: int = 0, *, leak: bool = False) -> None:
        """Append one turn, then more until the file holds `until_bytes`."""
        session = self.session
        path = home / session.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as out:
            while True:
                for record in self.turn(until_bytes, leak=leak):
                    line = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
                    session.bytes += out.write(line.encode() + b"\n")
                    session.lines += 1
                leak = False
                if session.bytes >= until_bytes:
                    break
        session.clock = self.now.isoformat()
        os.utime(path, (self.now.timestamp(), self.now.timestamp()))

    def turn(self, until_bytes: int, *, leak: bool) -> Iterator[Record]:
        session, rng = self.session, self.rng
        prompt = self.prose(rng.randint(1, 6))
        if not session.lines:
            yield from self.opening()
            prompt += f" Ticket {session.needle}."
        if leak or rng.random() < SECRET_RATE:
            prompt += f"\n{self.secret('prose')}\nUse that for staging."
        session.user_messages += 1
        session.prose_bytes += len(prompt.encode())
        yield from self.user(prompt)
        for _ in range(1 + int(rng.expovariate(1 / CALLS_PER_PROMPT))):
            if rng.random() < 0.5:
                yield from self.thinking()
            if rng.random() < 0.4:
                yield from self.reply(self.prose(rng.randint(1, 3)), final=False)
            yield from self.tool(self.tool_run(leak=leak))
            leak = False
            if 0 < until_bytes <= session.bytes:
                break
        paragraphs = [self.prose(rng.randint(2, 9)) for _ in range(rng.randint(1, 7))]
        if rng.random() < 0.3:
            paragraphs.append("```python\n" + "\n".join(self.excerpt(12)[2]) + "\n```")
        yield from self.reply("\n\n".join(paragraphs), final=True)

    def reply(self, text: str, *, final: bool) -> Iterator[Record]:
        self.session.assistant_messages += 1
        self.session.prose_bytes += len(text.encode())
        return self.assistant(text, final=final)

    def tool_run(self, *, leak: bool) -> ToolRun:
        rng = self.rng
        if leak or rng.random() < SECRET_RATE:
            return ToolRun("cat .env", f"DEBUG=1\n{self.secret('tool')}\nPORT=8080")
        if rng.random() < IMAGE_RATE:
            self.session.images += 1
            image = base64.b64encode(noise_png(rng)).decode()
            return ToolRun("screenshot", file="shot.png", image=image)
        if rng.random() < EDIT_RATE:
            return self.edit()
        name, first, lines = self.excerpt(int(rng.lognormvariate(4.2, 1.0)) + 1)
        kind = rng.random()
        if kind < 0.6:
            command = f"sed -n {first + 1},{first + len(lines)}p src/{name}"
            return ToolRun(command, "\n".join(lines), file=f"src/{name}")
        if kind < 0.85:
            hits = (f"src/{name}:{n}:{line}" for n, line in enumerate(lines, first) if "e" in line)
            return ToolRun(f"rg -n e src/{name}", "\n".join(hits))
        tests = re.findall(r"def (\w+)", "\n".join(self.texts.files[name]))[:80]
        report = (
            f"tests/{name}::test_{t} \x1b[32mPASSED\x1b[0m {rng.random():.2f}s" for t in tests
        )
        return ToolRun(f"pytest -v tests/{name}", "\n".join(report))

    def edit(self) -> ToolRun:
        rng, name = self.rng, self.rng.choice(self.working_set)
        lines = self.texts.files[name][:LONGEST_EDITED_LINES]
        old = lines[rng.randrange(len(lines)) :][: rng.randint(1, 20)]
        edit = Edit("\n".join(lines), old, old[:1] + self.excerpt(rng.randint(1, 25))[2])
        patch = [f"*** Update File: src/{name}", "@@", *changed_lines(edit)]
        command = "\n".join(
            ["apply_patch <<'EOF'", "*** Begin Patch", *patch, "*** End Patch", "EOF"]
        )
        return ToolRun(command, f"The file src/{name} has been updated.", f"src/{name}", edit=edit)

    def excerpt(self, count: int) -> tuple[str, int, list[str]]:
        """Lines of a source file; half are from the few files this session rereads."""
        rng = self.rng
        name = rng.choice(self.working_set if rng.random() < 0.5 else self.texts.names)
        lines = self.texts.files[name]
        first = 0 if rng.random() < 0.5 else rng.randrange(max(1, len(lines) - count))
        return name, first, lines[first : first + count]

    def prose(self, sentences: int) -> str:
        parts = self.rng.choices(self.texts.sentences, k=sentences)
        if self.rng.random() < 0.1:
            parts.append(self.rng.choice(NON_ASCII))
        return " ".join(parts)

    def secret(self, where: str) -> str:
        """Return text holding a fake credential, and note the part that must not survive."""
        kind = self.rng.choice(["aws", "github", "anthropic", "slack", "env", "pem"])
        body = (
            self.token(16, string.ascii_uppercase + "234567") if kind == "aws" else self.token(36)
        )
        fence = "-----{} " + "PRIVATE KEY-----"
        text = {
            "aws": "AK" + "IA" + body,
            "github": "gh" + "p_" + body,
            "anthropic": "sk-" + "ant-api03-" + body + self.token(57) + "AA",
            "slack": "xo" + "xb-" + self.token(12, string.digits) + "-" + body,
            "env": "DATABASE_" + "PASSWORD=" + body,
            "pem": "\n".join([fence.format("BEGIN"), body + self.token(28), fence.format("END")]),
        }[kind]
        self.session.secrets.append({"kind": kind, "where": where, "body": body})
        return text

    def token(self, length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
        return "".join(self.rng.choices(alphabet, k=length))

    def opaque(self) -> str:
        """Stands in for signed or encrypted reasoning."""
        return base64.b64encode(self.rng.randbytes(self.rng.randint(200, 900))).decode()

    def tick(self) -> str:
        self.now += timedelta(milliseconds=self.rng.randint(20, 4000))
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def changed_lines(edit: Edit) -> list[str]:
    return [*(f"-{line}" for line in edit.old), *(f"+{line}" for line in edit.new)]


def new_uuid(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def noise_png(rng: random.Random) -> bytes:
    """A valid grey image, as incompressible as a screenshot file."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    width, height = 400, rng.randint(50, 400)
    rows = b"".join(b"\0" + rng.randbytes(width) for _ in range(height))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    chunks = map(chunk, [header, b"IDAT" + zlib.compress(rows, 0), b"IEND"])
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)
