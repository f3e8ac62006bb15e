"""Disposable stand-ins for agents, and a terminal that opens them with no window."""

import contextlib
import json
import os
import subprocess
import sys

import psutil

from cly.store.system.text import well_formed
from tests.rig.home import CLY
from tests.rig.processes import is_alive, kill_family
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.waiting import wait_until

# It notes how it was started, runs the Python in $ACT, and then waits to be ended.
_AGENT = """#!{python} -IS
import json, os, signal, sys, time
def ready():
    start = dict(pid=os.getpid(), argv=sys.argv, cwd=os.getcwd(), env=dict(os.environ))
    with open({log!r}, "a") as log:
        log.write(json.dumps(start) + "\\n")
exec(os.environ.get("PREPARE", ""))
ready()
exec(os.environ.get("ACT", ""))
time.sleep(600)
"""
# With a file `windows-left`, it opens only that many more.
_TERMINAL = """#!/bin/sh
if [ -e "$HOME/windows-left" ]; then
  left=$(cat "$HOME/windows-left")
  [ "$left" -gt 0 ] || { echo "no display" >&2; exit 1; }
  echo $((left - 1)) > "$HOME/windows-left"
fi
echo "$*" >> "$HOME/windows"
env -i HOME="$HOME" PATH=/usr/bin:/bin "$@" </dev/null >>"$HOME/screens" 2>&1 &
"""


class Started:
    def __init__(self, fields):
        self.pid, self.cwd, self.env = fields["pid"], fields["cwd"], fields["env"]
        self.program, *self.arguments = fields["argv"]

    @property
    def flags(self):
        """Without what the launcher adds for Claude Code."""
        words = list(self.arguments)
        for added in ("--session-id", "--settings"):
            if words[:1] == [added] and (added != "--settings" or "cly-hooks" in words[1]):
                words = words[2:]
        return words


class Desk:
    def __init__(self, home):
        self.home = home
        self._log = home.write("starts.jsonl", "")
        self._started, self._terminals = [], []
        for name in ("claude", "codex"):
            self.install(name)
        home.write("bin/terminal", _TERMINAL).chmod(0o755)
        home.env["PATH"] = os.pathsep.join([str(home / "bin"), home.env["PATH"]])
        home.env |= {"CLY_LAUNCHER": f"{home / 'bin/terminal'} {{cmd}}", "CLY_HOOK_CAPTURE": "0"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        for descriptor in self._terminals:
            os.close(descriptor)

    def install(self, name):
        script = _AGENT.format(python=sys.executable, log=str(self._log))
        self.home.write(f"bin/{name}", script).chmod(0o755)

    def starts(self, at_least=0):
        def read():
            lines = self._log.read_text().split("\n")[:-1]
            return [Started(json.loads(line)) for line in lines]

        wait_until(lambda: len(read()) >= at_least, lambda: f"agents to start: {self.screens()}")
        return read()

    def spawn(self, *command, cwd="code/api", env=None, terminal=False):
        """Start a command that leads to one agent, and wait for that. `.process` is the command."""
        (self.home / cwd).mkdir(parents=True, exist_ok=True)
        before, stdin = len(self.starts()), subprocess.DEVNULL
        if terminal:
            self._terminals += os.openpty()
            stdin = self._terminals[-1]
        process = psutil.Popen(
            list(map(str, command)),
            cwd=self.home / cwd,
            env=self.home.env | (env or {}),
            stdin=stdin,
            start_new_session=True,
        )
        self._started.append(process)
        started = self.starts(before + 1)[before]
        started.process = process
        return started

    def launch(self, *arguments, **options):
        return self.spawn(CLY, *arguments, **options)

    def claude(self, *flags, cwd="code/api", **options):
        """A launched Claude Code with a conversation."""
        history = ClaudeTranscript(self.home, directory=well_formed(str(self.home / cwd))).turn(
            "hello", "hi"
        )
        started = self.launch("claude", *flags, "--resume", history.id, cwd=cwd, **options)
        started.history = history
        return started

    def codex(self, *flags, cwd="code/web", **options):
        history = CodexTranscript(self.home, directory=self.home / cwd).turn("hello", "hi")
        started = self.launch("codex", "resume", history.id, *flags, cwd=cwd, **options)
        started.history = history
        return started

    def running(self, **options):
        return self.home.json("snapshot", "status", **options)["sessions"]

    def windows(self):
        path = self.home / "windows"
        return path.read_text().splitlines() if path.exists() else []

    def screens(self):
        path = self.home / "screens"
        return path.read_text() if path.exists() else ""

    def crash(self):
        """SIGKILL all that this desk started. An agent's path shows that its PID is not reused."""
        ours = [process for process in self._started if is_alive(process)]
        for started in self.starts():
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(started.pid)
                if process.cmdline()[2:3] == [started.program]:
                    ours.append(process)
        for process in ours:
            kill_family(process)
        for process in self._started:
            process.wait()
