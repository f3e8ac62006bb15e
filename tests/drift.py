"""Install the agents' newest versions, drive them, and report where cly no longer reads them."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from tests.rig import programs
from tests.rig.agents import Agents
from tests.rig.home import Home
from tests.rig.model import Model
from tests.samples import recipes
from tests.samples.studio import Studio

NEWEST = programs.TOOLS / "newest"


def install(packages, folder):
    """Install or upgrade a recipe's packages, and return the folder of their programs."""
    installer, *names = packages.split()
    commands = {
        "npm": [
            ["npm", "install", "--no-audit", "--prefix", folder, *(f"{n}@latest" for n in names)]
        ],
        "pip": [
            [sys.executable, "-m", "venv", folder],
            [folder / "bin/pip", "install", "--upgrade", *names],
        ],
        "conda": [["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *names]],
    }[installer]
    path = os.pathsep.join([str(programs.TOOLS / "node22/bin"), os.environ["PATH"]])
    for command in commands:
        done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True)
        assert not done.returncode, done.stderr.decode(errors="replace")
    return folder / ("node_modules/.bin" if installer == "npm" else "bin")


def differences(home, expected):
    """Capture the home, and say how the result differs from the sessions that were played."""
    home.configure('[stores]\naider = ["~/code"]\n')
    report = home.json("document", status=None)
    told = [*report.get("problems", ()), *report.get("warnings", ())]
    yield from (f"{each['path']}: {each['cause']}" for each in told)
    yield from (f"unknown record {kind!r}" for kind in report.get("unknown_records", ()))
    found = {session["session_id"] for session in home.sessions()}
    for session in expected:
        said = [(message["role"], message["content"]) for message in session["messages"]]
        if session["session_id"] not in found:
            yield f"session {session['session_id']} was not captured"
        elif (prose := home.prose(session["session_id"])) != said:
            yield f"the prose is {prose}, and not {said}"
    for finding in home.json("doctor", status=None)["findings"]:
        if finding["check"] == "version" and "would drop" in finding["message"]:
            yield finding["message"]


def check(name, recipe, folder):
    """Play a recipe with the programs in `folder`. Return their version, and what has drifted."""
    is_extra = hasattr(recipe, "EXTRA")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Model() as model,
        mock.patch.object(programs, "AGENT_BIN", folder),
        Agents(Home(Path(scratch, "alice")), model, "node" if is_extra else name) as agents,
    ):
        studio = Studio(agents, folder)
        answer = studio.run_extra(recipe.EXTRA if is_extra else name, "--version")
        version = re.search(r"\d+\.\d+\.\d+|$", answer.out + answer.err)[0]
        return version, list(differences(agents.home, recipe.record(studio)))


def main():
    status = 0
    for name, recipe in recipes.named_on_command_line("python -m tests.drift", __doc__).items():
        try:
            version, found = check(name, recipe, install(recipe.PACKAGES, NEWEST / name))
            verdict = f"{name} {version}: {'drift' if found else 'no drift'}"
        except Exception as error:  # One agent's failure must not hide the others' drift.
            verdict, found = f"{name}: not checked", repr(error).split("\\n")[-8:]
        print(verdict, *found, sep="\n  ", flush=True)
        status |= bool(found)
    sys.exit(status)


if __name__ == "__main__":
    main()
