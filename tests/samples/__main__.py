"""Record samples again, with the pinned agent CLIs against the loopback model."""

import tempfile
from pathlib import Path

from tests.rig.agents import Agents
from tests.rig.home import SAMPLES, Home
from tests.rig.model import Model
from tests.samples import recipes
from tests.samples.export import export
from tests.samples.studio import EXTRA_BIN, Studio


def make(name, recipe):
    if hasattr(recipe, "EXTRA") and not (EXTRA_BIN / recipe.EXTRA).exists():
        return f"{name}: left as it is, because {EXTRA_BIN / recipe.EXTRA} is missing"
    with tempfile.TemporaryDirectory() as scratch, Model() as model:
        with Agents(Home(Path(scratch, "alice")), model) as agents:
            sessions = recipe.record(Studio(agents))
        export(agents.home, recipe.KEEP, sessions, SAMPLES / name, getattr(recipe, "LEFT_OUT", ()))
    return SAMPLES / name


def main():
    for name, recipe in recipes.named_on_command_line("python -m tests.samples", __doc__).items():
        print(make(name, recipe))


if __name__ == "__main__":
    main()
