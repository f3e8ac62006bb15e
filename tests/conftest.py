"""Every test runs under a throwaway HOME, in this process and in those that it starts."""

import os

import pytest

from tests.rig.home import Home

_STEERING = ("CLY_", "XDG_", "AWS_", "LOCHY_", "CLAUDE", "ANTHROPIC_", "CODEX_", "GEMINI_")
_STEERING += ("QWEN_", "KIMI_", "OPENCODE_", "OPENAI_", "COPILOT_", "PI_", "TMUX")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = Home(tmp_path / "home")
    for name in list(os.environ):
        if name.startswith(_STEERING):
            monkeypatch.delenv(name)
    for name, value in home.env.items():
        if name != "PATH":
            monkeypatch.setenv(name, value)
    return home


@pytest.fixture
def other_home(tmp_path):
    """A second machine."""
    return Home(tmp_path / "elsewhere")
