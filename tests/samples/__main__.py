"""Record samples again, with the pinned agent CLIs against the loopback model."""

import argparse
import importlib
import pkgutil
import tempfile
from pathlib import Path

from tests.rig.agents import Agents
from tests.rig.home import SAMPLES, Home
from tests.rig.model import Model
from tests.samples import recipes
from tests.samples.export import export
from tests.samples.studio import EXTRA_BIN, Studio


def make(name):
    recipe = importlib.import_module(f"{recipes.__name__}.{name}")
    if hasattr(recipe, "EXTRA") and not (EXTRA_BIN / recipe.EXTRA).exists():
        return f"{name}: left as it is, because {EXTRA_BIN / recipe.EXTRA} is missing"
    with tempfile.TemporaryDirectory() as scratch, Model() as model:
        with Agents(Home(Path(scratch, "alice")), model) as agents:
            sessions = recipe.record(Studio(agents))
        export(agents.home, recipe.KEEP, sessions, SAMPLES / name, getattr(recipe, "LEFT_OUT", ()))
    return SAMPLES / name


def main():
    known = [module.name for module in pkgutil.iter_modules(recipes.__path__)]
    parser = argparse.ArgumentParser("python -m tests.samples", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no recipe for {', '.join(sorted(unknown))}")
    for name in names:
        print(make(name))


if __name__ == "__main__":
    main()
