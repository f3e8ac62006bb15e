"""The set-up script, with a stand-in project whose build needs no package index."""

import shutil
import sys

import pytest

from tests.rig.programs import ROOT

PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import zipfile

def build_editable(folder, *_, **__):
    files = {
        "stand_in.py": "import os, sys\\ndef main(): print(os.getcwd(), sys.argv[1:]); return 3",
        "x-1.dist-info/METADATA": "Metadata-Version: 2.1\\nName: x\\nVersion: 1",
        "x-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true",
        "x-1.dist-info/entry_points.txt": "[console_scripts]\\ncly = stand_in:main",
        "x-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(f"{folder}/x-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "x-1-py3-none-any.whl"
"""


@pytest.fixture
def bootstrap(home):
    home.write("checkout/pyproject.toml", PROJECT)
    home.write("checkout/backend.py", BACKEND)
    script = shutil.copy(ROOT / "bootstrap.py", home / "checkout")
    return lambda *words: home.run(sys.executable, script, *words, env={"PIP_NO_INDEX": "1"})


@pytest.mark.slow
def test_run_installs_only_when_the_project_changed_and_keeps_the_environment(home, bootstrap):
    first = bootstrap("run", "search", "two words")
    assert (first.status, first.out) == (3, f"{home.path} ['search', 'two words']\n"), first.err
    assert "installing" in first.err
    assert bootstrap("run").err == ""

    kept = home.write("checkout/.venv/kept", "")
    home.write("checkout/pyproject.toml", PROJECT + "# changed\n")
    assert "installing" in bootstrap("run").err
    assert kept.exists()


def test_a_broken_environment_is_reported_and_left_alone(home, bootstrap):
    python = home.write("checkout/.venv/bin/python", "not a program")
    result = bootstrap("run", "document")
    assert result.status == 1
    assert "does not start" in result.err and "Traceback" not in result.err
    assert python.read_text() == "not a program"


def test_an_unknown_action_shows_the_usage_and_installs_nothing(home, bootstrap):
    result = bootstrap("document")
    assert result.status == 2 and "run document" in result.err
    assert not (home / "checkout/.venv").exists()
