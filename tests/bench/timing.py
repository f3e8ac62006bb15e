"""The time, peak memory and writes of one command."""

import json
import sys
from dataclasses import dataclass

# A child's peak memory starts at its parent's, so a small process has to do the starting.
_STOPWATCH = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
wall = time.perf_counter() - start
cpu = usage.ru_utime + usage.ru_stime
print([os.waitstatus_to_exitcode(status), wall, cpu, usage.ru_maxrss, usage.ru_oublock])
"""
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass
class Timing:
    seconds: float
    cpu: float  # of the command and the children that it waited for
    memory: int  # the peak of the largest single process among those, in bytes
    written: int = 0  # the bytes that Linux counts as going to a disk


class Command:
    """`before` is called ahead of each run, off the clock. Other options go to `Home.run`."""

    def __init__(self, home, *words, before=None, status=0, **options):
        self.home, self.words, self.before, self.status = home, words, before, status
        self.options = {"timeout": 3600} | options

    def measure(self):
        if self.before:
            self.before()
        result = self.home.run(sys.executable, "-S", "-c", _STOPWATCH, *self.words, **self.options)
        assert result.status == 0, result.err
        status, seconds, cpu, memory, blocks = json.loads(result.out)
        assert status == self.status, f"{self.words} gave exit {status}\n{result.err}"
        return Timing(seconds, cpu, memory * _RSS_UNIT, blocks * 512)
