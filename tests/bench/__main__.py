"""Run benchmarks and print their figures as Markdown. A missed target gives exit status 1."""

import argparse
import importlib
import os
import pkgutil
import platform
import sys
import tempfile
from pathlib import Path

from tests.bench import cases, table
from tests.bench.workbench import Bench


def parse_arguments():
    known = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"default: {' '.join(known)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--runs", type=int, default=5, help="runs behind each median")
    parser.add_argument("--cpu", action="store_true", help="time CPU use, for a busy machine")
    parser.add_argument(
        "--transcripts", type=Path, metavar="FOLDER", help="holds a .claude of real transcripts"
    )
    options = parser.parse_args()
    if options.transcripts and not (options.transcripts / ".claude/projects").is_dir():
        parser.error(f"{options.transcripts} holds no .claude/projects")
    if unknown := set(options.areas) - set(known):
        parser.error(f"no such area: {', '.join(sorted(unknown))}")
    options.areas = options.areas or known
    return options


def main():
    options = parse_arguments()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    clock = "CPU" if options.cpu else "wall"
    print(f"{machine}, Python {platform.python_version()}, scale {options.scale:g}, {clock} time")
    missed = False
    for area in options.areas:
        case = importlib.import_module(f"{cases.__name__}.{area}")
        print(f"\n## {area}\n\n{table.HEADER}", flush=True)
        with tempfile.TemporaryDirectory(prefix="cly-bench-") as scratch:
            settings = options.scale, options.runs, options.cpu, options.transcripts
            for row in case.run(Bench(Path(scratch), *settings)):
                print(row.markdown(), flush=True)
                missed |= row.met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
