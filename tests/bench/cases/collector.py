"""What the service holds between rounds, and how fast `cly status` answers."""

import psutil

from tests.bench import MB, Command, Row
from tests.rig.home import CLY
from tests.rig.login import FakeSystemctl
from tests.rig.waiting import wait_until


def run(bench):
    home, corpus = bench.corpus(100 * MB, 4000)
    FakeSystemctl(home)
    home.cly("setup", "--yes", "--backup", home / "backup")
    process = psutil.Process(home.json("document", "start")["collector"]["pid"])
    try:
        wait_until(lambda: home.json("document", "start")["collector"]["rounds"], "a round")
        assert home.sessions()
        held = sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
        ours, peer = bench.compare(Command(home, CLY, "status"), bench.typer_import(home))
    finally:
        home.cly("document", "stop")
    yield Row("Memory of an idle service", held, target=40 * MB, unit="B")
    label = f"`cly status`, {len(corpus.sessions):,} sessions"
    yield Row(label, ours.seconds, "import typer", peer.seconds, 3)
