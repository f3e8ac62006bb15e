"""The desk: the launcher, the hook, `snapshot status` on a busy machine, and the idle worker."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil

from tests.bench import MB, Command, Row
from tests.rig.desk import Desk
from tests.rig.home import CLY
from tests.rig.login import FakeSystemctl
from tests.rig.waiting import wait_until

RUNS = 21  # These take milliseconds, so a few runs would be mostly noise.


def run(bench):
    yield from launcher(bench)
    with Desk(bench.home()) as desk:
        yield from hook(bench, desk)
        yield from status(bench, desk)
        yield from memory(desk)


def psutil_import(home):
    return Command(home, sys.executable, "-c", "import psutil")


def launcher(bench):
    home, program = bench.home(), shutil.which("true")
    profiles = (f'[profiles.{name}]\nbin = "{program}"\n' for name in ("claude", "codex"))
    home.configure("".join(profiles))
    for name in ("claude", "codex"):
        home.cly(name)
        commands = Command(home, CLY, name), Command(home, program), psutil_import(home)
        ours, alone, peer = bench.compare(*commands, runs=RUNS)
        added = ours.seconds - alone.seconds
        yield Row(f"What `cly {name}` adds", added, "import psutil", peer.seconds, target=1.5)


def hook(bench, desk):
    agent = desk.claude("--model", "opus")
    env = {"CLAUDE_PID": str(agent.pid), "CLY_RUN": agent.env["CLY_RUN"]}
    for event in ("SessionEnd", "SessionStart"):
        stdin = json.dumps({"hook_event_name": event, "session_id": agent.history.id})
        command = Command(desk.home, CLY, "hook", "claude", stdin=stdin, env=env)
        ours, peer = bench.compare(command, psutil_import(desk.home), runs=RUNS)
        work = f"`cly hook` at {event} of a launched agent"
        yield Row(work, ours.seconds, "import psutil", peer.seconds, target=1.5)


def status(bench, desk):
    home, agents, processes = desk.home, bench.scaled(50), bench.scaled(1000)
    home.env["CLY_NATIVE_DISCOVERY"] = "1"
    for number in range(1, agents):
        if number % 3:
            (desk.claude if number % 3 == 1 else desk.codex)("--model", "m")
        else:
            desk.spawn(home / "bin/claude", "--resume", f"s{number}", terminal=True)
    with ExitStack() as stack:
        for _ in range(processes - agents):
            stack.callback(stack.enter_context(subprocess.Popen(["sleep", "3600"])).kill)
        assert len(desk.running()) == agents
        ours, peer = bench.compare(
            Command(home, CLY, "snapshot", "status"), bench.typer_import(home)
        )
    work = f"`snapshot status`, {agents} agents among {processes:,} processes"
    yield Row(work, ours.seconds, "import typer", peer.seconds, target=5)


def memory(desk):
    home, launcher = desk.home, desk.codex().process
    FakeSystemctl(home)
    worker = home.json("snapshot", "auto", "enable")["worker"]["pid"]
    try:
        wait_until(lambda: home.json("snapshot", "auto")["worker"]["rounds"], "the first round")
        idle = psutil.Process(worker).memory_info().rss
    finally:
        home.cly("snapshot", "auto", "disable")
    witnesses = [child for child in launcher.children() if child.name() == "cat"]
    held = sum(process.memory_info().rss for process in (launcher, *witnesses))
    yield Row("Memory of the launcher as the agent's parent", held, target=20 * MB, unit="B")
    yield Row("Memory of the idle checkpoint worker", idle, target=60 * MB, unit="B")
