"""Benchmarks: `python -m tests.bench [AREA...] [--scale 0.1]`.

An area is a module in `cases` with a generator `run(bench)` that yields `Row`s.
"""

from tests.bench.table import Row
from tests.bench.timing import Command
from tests.bench.workbench import GB, MB, disk_usage

__all__ = ["GB", "MB", "Command", "Row", "disk_usage"]
