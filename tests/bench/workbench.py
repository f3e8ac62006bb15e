"""What a benchmark is given: throwaway homes, corpora at the chosen scale, and fair timing."""

import itertools
import shutil
import sys
from statistics import median

from tests.bench.table import Row
from tests.bench.timing import Command, Timing
from tests.rig.corpus import Corpus
from tests.rig.home import Home

MB = 10**6
GB = 10**9


def disk_usage(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Bench:
    def __init__(self, scratch, scale, runs, cpu, transcripts=None):
        self.scratch, self.scale, self.runs, self.cpu = scratch, scale, runs, cpu
        self.transcripts = transcripts
        self._numbers = itertools.count(1)

    def scaled(self, amount):
        return max(1, round(amount * self.scale))

    def home(self):
        return Home(self.scratch / f"home{next(self._numbers)}")

    def corpus(self, size=300 * MB, sessions=None, giant=0, **options):
        """A new home that holds a corpus, and that corpus. Give full sizes: they are scaled."""
        home = self.home()
        amounts = {"size": size, "sessions": sessions, "giant": giant}
        scaled = {name: self.scaled(amount) for name, amount in amounts.items() if amount}
        return home, Corpus.create(home.path, **scaled, **options)

    def real_home(self):
        """Return a new home with the scale's share of the real transcripts, or None without any."""
        if not self.transcripts:
            return None
        home, files = self.home(), sorted(self.transcripts.glob(".claude/projects/*/*.jsonl"))
        for file in files[: self.scaled(len(files))]:
            copy = home / file.relative_to(self.transcripts)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)
        return home

    def typer_import(self, home):
        """The peer of a command that should feel instant."""
        return Command(home, sys.executable, "-c", "import typer")

    def compare(self, *commands, runs=None):
        """Run the commands in turn, so that all meet the same noise; return a Timing for each."""
        rounds = [[each.measure() for each in commands] for _ in range(runs or self.runs)]
        return [self._summary(timings) for timings in zip(*rounds, strict=True)]

    def time(self, command, runs=None):
        return self.compare(command, runs=runs)[0]

    def peak_memory(self, commands, label):
        """Run each named command once, in order, and yield its peak memory against the limit."""
        for what, command in commands.items():
            peak = self.time(command, runs=1).memory
            yield Row(f"Peak memory of {what}, {label}", peak, target=300 * MB, unit="B")

    def _summary(self, timings):
        cpu = median(timing.cpu for timing in timings)
        seconds = cpu if self.cpu else median(timing.seconds for timing in timings)
        written = median(timing.written for timing in timings)
        return Timing(seconds, cpu, max(timing.memory for timing in timings), written)
