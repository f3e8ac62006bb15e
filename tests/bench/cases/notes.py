"""Catching up and publishing: the packet, batching's memory, and a vault of 400 notes."""

import json

from tests.bench import MB, Command, Row
from tests.rig.archive import commits
from tests.rig.home import CLY
from tests.rig.para_write import ParaWrite

BATCH_BYTES = 500_000
AGENT = "#!/bin/sh\ncat > /dev/null\necho A finding\n"


def run(bench):
    yield from packet(bench)
    yield from batching(bench)
    yield from publishing(bench)


def packet(bench):
    home, corpus = bench.corpus(0, 4000)
    label = f"{len(corpus.sessions):,} sessions"
    assert home.json("document", "catch-up")["pending"] == len(corpus.sessions)
    listing = Command(home, CLY, "list", "--all")
    ours, peer = bench.compare(Command(home, CLY, "document", "catch-up"), listing)
    yield Row(f"Packet, {label} pending", ours.seconds, "`cly list --all`", peer.seconds, 2)
    home.cly("document", "publish", "--to", "vault")
    home.cly("document", "status")
    ours, peer = bench.compare(Command(home, CLY, "document", "publish", "--to", "vault"), listing)
    yield Row(f"Publish, {label} with receipts", ours.seconds, "`cly list --all`", peer.seconds)


def batching(bench):
    """One session of 200 batches against one of two: the difference is what batching holds."""
    peaks = []
    for batches in (bench.scaled(200), 2):
        home = bench.home()
        agent = home.write("agent", AGENT)
        agent.chmod(0o755)
        home.configure(f'[profiles.claude]\nbin = "{agent}"\n')
        lines = (
            f"Message {n}: " + f"word{n} " * 1000 for n in range(batches * BATCH_BYTES // 9000)
        )
        messages = [{"role": "user", "content": line} for line in lines]
        export = {"agent": "bot", "session_id": "long", "messages": messages}
        home.cly("document", "import", home.write("export.json", json.dumps(export)))
        command = Command(home, CLY, "document", "catch-up", "--profile", "claude")
        peaks.append((sum(len(m["content"]) for m in messages), bench.time(command, runs=1).memory))
        assert home.json("document", "status")["pending"]["reviews"] == 0
    (large, ours), (small, base) = peaks
    work, peer = (f"a session of {size / MB:.0f} MB" for size in (large, small))
    yield Row(f"Peak memory to review {work}", ours, peer, base, 1.25, unit="B")


def publishing(bench):
    home, corpus = bench.corpus(300 * MB, 400)
    home.cly("document")
    before, label = commits(home), f"{len(corpus.sessions):,} notes"
    timing = bench.time(Command(home, CLY, "document", "publish", "--to", "vault"), runs=1)
    assert len(list((home / "vault").rglob("*.md"))) == len(corpus.sessions)
    yield Row(f"Publish {label} to a folder", timing.seconds)
    yield Row(f"Commits for those {label}", commits(home) - before, target=1, unit="commits")
    writer = ParaWrite(home)
    home.cly("document", "publish", *writer.options)
    yield Row("Writers started with nothing pending", len(writer.calls()), target=0, unit="runs")
