"""What the collector holds between rounds, after it has captured a large store."""

import psutil

from tests.bench import MB, Row
from tests.rig.waiting import wait_until


def run(bench):
    home, _ = bench.corpus(100 * MB)
    process = psutil.Process(home.json("document", "start")["collector"]["pid"])
    try:
        wait_until(lambda: home.json("document", "start")["collector"]["rounds"], "a round")
        assert home.sessions()
        held = sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    finally:
        home.cly("document", "stop")
    yield Row("Memory of an idle service", held, target=40 * MB, unit="B")
