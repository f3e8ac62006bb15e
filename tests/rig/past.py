"""A registry written by hand, a stand-in for each agent, and a terminal that only takes notes."""

import json
import os
import time
from itertools import count

from cly.restore.runs.log import timestamp
from cly.store.system.process_identity import boot_id
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

MINUTE, HOUR, DAY = 60, 3600, 86400
AGENT = """#!/bin/sh
case "$1" in --version) echo 0.0.1; exit ;; --help) exit ;; esac
printf '%s\\0' "$PWD" "$@" > "$HOME/started"
"""
TRANSCRIPTS = {"claude": ClaudeTranscript, "codex": CodexTranscript}


class Past:
    """Writes what hooks would have recorded."""

    def __init__(self, home):
        self.home, self.registry = home, home.state / "runs.jsonl"
        self._pids = count(5_000_000)
        self.now = time.time()
        home.state.mkdir(parents=True, mode=0o700)
        for agent in ("claude", "codex", "gemini", "qwen", "caffeinate"):
            home.write(f"bin/{agent}", AGENT).chmod(0o755)
        home.write("bin/term", '#!/bin/sh\necho "$4" >> "$HOME/windows"\n').chmod(0o755)
        home.env["PATH"] = f"{home / 'bin'}:{home.env['PATH']}"
        home.env |= {"CLY_LAUNCHER": "term {cmd}", "CLY_HOOK_CAPTURE": "0"}

    def event(self, event, ago=0, **fields):
        record = {"v": 1, "ts": timestamp(self.now - ago), "event": event, **fields}
        with self.registry.open("a") as file:
            file.write(json.dumps(record) + "\n")
        self.registry.chmod(0o600)

    def run(self, name, end="interrupted", ago=MINUTE, *, agent="claude", boot=None, **fields):
        """A session whose id, title and directory are `name`. `end=None`: it was killed."""
        directory = self.home / f"code/{name}"
        directory.mkdir(parents=True, exist_ok=True)
        transcript = TRANSCRIPTS.get(agent, ClaudeTranscript)(self.home, name, directory)
        transcript.turn(fields.pop("title", f"about {name}"), f"answer of {name}")
        os.utime(transcript.path, (self.now - ago, self.now - ago))
        process = fields.pop("process", None) or f"{next(self._pids)}:1:{boot or boot_id()}"
        reason = fields.pop("reason", "other")
        place = {"directory": str(directory), "store": str(self.home / f".{agent}")}
        start = place | {"transcript": str(transcript.path), "source": "hook"} | fields
        self.event("start", ago + 5, process=process, agent=agent, session_id=name, **start)
        if end:
            self.event("end", ago, process=process, session_id=name, outcome=end, reason=reason)
        return transcript

    def sessions(self, *options):
        return {each["session_id"]: each for each in self.home.json("ps", *options)["sessions"]}

    def statuses(self):
        return {name: each["status"] for name, each in self.sessions("--all").items()}

    def planned(self, *options):
        document = self.home.json("recover", "--dry-run", *options)
        return {each["session_id"]: each for each in document["sessions"]}

    def tickets(self):
        path = self.home / "windows"
        return path.read_text().split() if path.exists() else []

    def windows(self):
        """The session of each window that was asked for."""
        tickets = ((self.home.state / "windows" / name).read_text() for name in self.tickets())
        return sorted(json.loads(ticket)["reopening"]["session_id"] for ticket in tickets)

    def started(self):
        """The directory and arguments of the last agent that ran."""
        directory, *arguments = (self.home / "started").read_text().split("\0")[:-1]
        return directory, arguments
