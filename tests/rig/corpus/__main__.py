"""Write a generated corpus into a new folder, or grow one."""

import argparse
from pathlib import Path

from tests.rig.corpus import FORMATS, Corpus


def megabytes(text):
    return int(float(text) * 10**6)


parser = argparse.ArgumentParser("python -m tests.rig.corpus", description=__doc__)
parser.add_argument("home", type=Path)
parser.add_argument("--size", type=megabytes, default="30", metavar="MB", help="0: one turn each")
parser.add_argument("--sessions", type=int, help="default: one for each 750 KB")
parser.add_argument("--giant", type=megabytes, default=0, metavar="MB", help="one more session")
parser.add_argument("--formats", choices=FORMATS, default="early")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--grow", type=int, metavar="N", help="append one turn to N sessions")
options = vars(parser.parse_args())
home, grow = options.pop("home"), options.pop("grow")
if grow:
    corpus = Corpus.load(home)
    corpus.grow(grow)
elif home.exists() and any(home.iterdir()):
    parser.error(f"{home} is not empty; give a new folder")
else:
    corpus = Corpus.create(home, **options)
print(f"{len(corpus.sessions)} sessions, {corpus.bytes} bytes")
