"""Crash recovery: the hook, `ps` over a long registry, and a key in the picker."""

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from functools import partial
from statistics import median

import psutil

from tests.bench import Command, Row
from tests.rig.home import CLY
from tests.rig.past import HOUR, Past

DOWN = b"\x1b[B"
KEYS = [DOWN] * 10 + [bytes([letter]) for letter in b"the file"] + [b"\x7f"] * 8
QUIET_SECONDS = 0.5


def run(bench):
    yield from hook(bench)
    yield from ps(bench)
    yield from picker(bench)


def hook(bench):
    home = bench.home()
    agent = home.write("bin/claude", "#!/bin/sh\nread line\n")
    command = ["sh", agent, "--model", "opus"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=home.env) as client:
        fields = {"session_id": "abc", "cwd": str(home.path), "source": "startup"}
        options = {"env": {"CLAUDE_PID": str(client.pid)}}
        options["stdin"] = json.dumps({"hook_event_name": "SessionStart", **fields})
        imported = Command(home, sys.executable, "-c", "import psutil")
        ours, peer = bench.compare(Command(home, CLY, "hook", "claude", **options), imported)
    assert '"opus"' in (home.state / "runs.jsonl").read_text()
    yield Row("`cly hook`", ours.seconds, "import psutil", peer.seconds, target=1.5)


def ps(bench):
    """Two events for each session. One session in ten has died, and is listed."""
    past, sessions = Past(bench.home()), bench.scaled(5000)
    for number in range(sessions):
        end = "closed" if number % 10 else "interrupted"
        past.run(f"s{number:05}", end, ago=(sessions - number) * HOUR / 8, flags=["--model", "m"])
    assert len(past.sessions()) == len(range(0, sessions, 10))
    commands = [Command(past.home, CLY, "ps", *options) for options in ([], ["--json"])]
    *timings, peer = bench.compare(*commands, bench.typer_import(past.home))
    for name, ours in zip(["`cly ps`", "`cly ps --json`"], timings, strict=True):
        work = f"{name}, {2 * sessions:,} events"
        yield Row(work, ours.seconds, "import typer", peer.seconds, target=3)


def picker(bench):
    home, corpus = bench.corpus(0, 10_000)
    home.cly("document")
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    started = time.perf_counter()
    with subprocess.Popen([CLY], env=home.env | {"TERM": "xterm"}, **streams) as process:
        try:
            drawn = b""
            while b"quit" not in drawn:
                drawn += read(screen, 120)
            opening = time.perf_counter() - started
            clock = partial(cpu_seconds, process.pid) if bench.cpu else time.perf_counter
            delays = [answer(screen, key, clock) for key in KEYS]
        finally:
            process.kill()
            os.close(terminal)
            os.close(screen)
    size = f"{len(corpus.sessions):,} sessions"
    yield Row(f"Picker: first screen, {size}", opening)
    yield Row(f"Picker: median key, {size}", median(delays), target=0.05)
    yield Row(f"Picker: slowest of {len(KEYS)} keys, {size}", max(delays), target=0.05)


def answer(screen, key, clock):
    """From a key to the redrawn list; the preview and the search of the prose follow it."""
    while select.select([screen], [], [], QUIET_SECONDS)[0]:
        os.read(screen, 1 << 16)
    pressed = clock()
    os.write(screen, key)
    read(screen, 30)
    return clock() - pressed


def read(screen, seconds):
    assert select.select([screen], [], [], seconds)[0], "the picker drew nothing"
    return os.read(screen, 1 << 16)


def cpu_seconds(pid):
    """Of the thread that answers keys."""
    return sum(psutil.Process(pid).threads()[0][1:])
