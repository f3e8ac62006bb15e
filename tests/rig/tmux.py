"""A private tmux server, and typing into the agents that run in it."""

import re
import shutil
import tempfile
from collections import Counter

import psutil

from tests.rig.processes import kill_family
from tests.rig.waiting import wait_until

READY = {
    "claude": re.compile(r"for shortcuts|shift\+tab to cycle"),
    "codex": re.compile(r"loopback-model.* · "),
}


class Tmux:
    """Sets TMUX_TMPDIR in `home.env`, so a plain `tmux` in that home reaches only this server."""

    def __init__(self, home):
        self.home = home
        home.provide("tmux")
        self._folder = tempfile.mkdtemp(prefix="tmux")  # short: a socket's path has 104 bytes
        home.env |= {"TMUX_TMPDIR": self._folder, "TERM": "xterm-256color", "SHELL": "/bin/bash"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def __call__(self, *arguments, **options):
        result = self.home.run("tmux", *arguments, **options)
        assert result.status == 0, result.err
        return result.out.rstrip("\n")

    def crash(self):
        """SIGKILL the server, whoever started it, and all that runs in it, as a power cut would."""
        result = self.home.run("tmux", "display-message", "-p", "#{pid}")
        if result.status == 0 and result.out.strip():
            kill_family(psutil.Process(int(result.out)))

    def panes(self):
        result = self.home.run("tmux", "list-panes", "-a", "-F", "#{pane_id}")
        return [Pane(self, name) for name in result.out.split()]

    def start(self, *command, cwd=None, env=None, width=160, height=50):
        """Run a command in a new session. Its screen stays readable after it exits."""
        options = ["-d", "-P", "-F", "#{pane_id}", "-x", width, "-y", height]
        options += ["-c", cwd or self.home.path]
        variables = [f"{name}={value}" for name, value in (self.home.env | (env or {})).items()]
        keep = [";", "set-option", "-w", "remain-on-exit", "on"]
        return Pane(self, self("new-session", *options, "env", *variables, *command, *keep))

    def start_agent(self, agents, agent, *flags, cwd="code/api", env=None):
        """Start interactive claude or codex, and wait until it takes a prompt."""
        return self.start(agent, *flags, cwd=agents.trust(cwd), env=env).wait_ready(agent)


class Pane:
    def __init__(self, tmux, name):
        self.tmux, self.name = tmux, name

    def fact(self, name):
        return self.tmux("display-message", "-p", "-t", self.name, f"#{{{name}}}")

    @property
    def pid(self):
        return int(self.fact("pane_pid"))

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-", "-t", self.name)

    def wait_for(self, text):
        """Wait for a compiled pattern, or for a piece of text wherever its line wraps."""

        def has_text(screen):
            return "".join(text.split()) in "".join(screen.split())

        shows = getattr(text, "search", has_text)
        wait_until(
            lambda: shows(self.screen()), lambda: f"{text!r} in:\n{self.screen()}", interval=0.2
        )
        return self

    def wait_ready(self, agent):
        return self.wait_for(READY[agent])

    def wait_idle(self, agent, turns):
        """Wait until the screen has caught up with this many finished turns.

        Codex refuses some commands before that, and has no busy line while an answer streams.
        """

        def is_idle():
            screen = self.screen()
            ended = agent != "codex" or screen.count("Worked for") >= turns
            return ended and "esc to interrupt" not in screen

        wait_until(is_idle, lambda: f"the end of turn {turns} in:\n{self.screen()}")
        return self

    def wait_exit(self):
        """Return the exit status, or None after a signal."""

        def reaped():
            # tmux can miss a SIGCHLD; another child's will do. It can miss that one too, hence -b.
            self.tmux("run-shell", "-b", "true")
            return self.fact("pane_dead_status") or self.fact("pane_dead_signal")

        wait_until(reaped, lambda: f"an exit:\n{self.screen()}", interval=0.2)
        status = self.fact("pane_dead_status")
        return int(status) if status else None

    def press(self, *keys):
        self.tmux("send-keys", "-t", self.name, *keys)
        return self

    def type(self, text):
        return self.press("-l", "--", text)

    def submit(self, text):
        """Paste a line and press Enter. Agents take Enter after fast typing as a line break."""
        tail = text.strip().splitlines()[-1][-30:].strip()

        def showing():
            return Counter(line for line in self.screen().splitlines() if tail in line)

        before = showing()
        self.tmux("load-buffer", "-", ";", "paste-buffer", "-d", "-p", "-t", self.name, stdin=text)
        wait_until(lambda: showing() - before, lambda: f"echo:\n{self.screen()}")
        return self.press("Enter")
