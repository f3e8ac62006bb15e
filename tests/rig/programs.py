"""Finding the outside programs that tests need, and what happens when one is missing."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
AGENT_BIN = TOOLS / "agents/node_modules/.bin"
AGENT_NAMES = ("claude", "codex", "gemini", "qwen", "opencode", "copilot", "pi", "kimi")
_FOLDERS = [TOOLS / "node22/bin", Path(sys.executable).parent, os.environ["PATH"], "/usr/sbin"]
_SEARCH_PATH = os.pathsep.join(map(str, [*_FOLDERS, TOOLS / "seaweedfs/bin"]))


def find(name):
    """An agent is only ever the pinned copy, never one that the developer uses."""
    return shutil.which(name, path=AGENT_BIN if name in AGENT_NAMES else _SEARCH_PATH)


def unavailable(reason):
    """Skip the test; in CI, where everything is installed, fail it."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require(name):
    """Return the program's path."""
    return find(name) or unavailable(f"{name} is not installed; .ci/run shows how to get it")
