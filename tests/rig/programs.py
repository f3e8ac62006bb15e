"""Finding the checkout's files and the outside programs that tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ("store", "ingest", "restore", "publish", "cli")
TOOLS = ROOT / ".tools"
AGENT_BIN = TOOLS / "agents/node_modules/.bin"
AGENT_NAMES = ("claude", "codex", "gemini", "qwen", "opencode", "copilot", "pi", "kimi")
_NEWER = [TOOLS / "node22/bin", TOOLS / "restic/bin"]  # than a distribution's own
_FOLDERS = [*_NEWER, Path(sys.executable).parent, os.environ["PATH"], "/usr/sbin"]
_SEARCH_PATH = os.pathsep.join(map(str, [*_FOLDERS, TOOLS / "seaweedfs/bin"]))


def source_files():
    """Every file of the product, with its templates and static files."""
    paths = (path for layer in LAYERS for path in sorted((ROOT / layer).rglob("*")))
    return [p for p in paths if p.is_file() and p.suffix != ".pyc" and not p.name.startswith(".")]


def find(name):
    """An agent is only ever the pinned copy, never one that the developer uses."""
    if name == "opencode2":
        return shutil.which(name, path=TOOLS / "opencode-2/node_modules/.bin")
    return shutil.which(name, path=AGENT_BIN if name in AGENT_NAMES else _SEARCH_PATH)


def unavailable(reason):
    """Skip the test; in CI, where everything is installed, fail it."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require(name):
    """Return the program's path."""
    return find(name) or unavailable(f"{name} is not installed; .ci/run shows how to get it")
