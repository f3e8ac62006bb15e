"""Describe Gemini CLI's client: its flags, and how to find and resume it."""

import os
from collections.abc import Collection, Mapping

from cly.restore.agents.client import Client, Outcome, home_of
from cly.restore.agents.flags import CommandLine, FlagTable, Role

_FLAGS = {
    Role.REPLAY: """--model,-m= --debug,-d --sandbox,-s --approval-mode= --screen-reader
        --allowed-mcp-server-names+ --extensions,-e+""",
    Role.DIRECTORY: "--include-directories=",
    Role.TRUSTED: """--policy= --admin-policy= --allowed-tools= --skip-trust --raw-output
        --accept-raw-output-risk --no-sandbox""",
    Role.BYPASS: "--yolo,-y",
    Role.NEVER: """--resume,-r? --session-id= --session-file= --prompt-interactive,-i=
        --worktree,-w? --output-format,-o=""",
    Role.HEADLESS: """--prompt,-p? --acp --experimental-acp --list-extensions,-l --list-sessions
        --list-models --delete-session? --version,-v --help,-h""",
}
_JOBS = "mcp extensions extension skills skill hooks hook gemma models"


class GeminiClient(Client):
    agent = "gemini"
    programs = ("gemini",)
    packages = ("@google/gemini-cli/",)
    checked_version = "0.72.0"
    flags = FlagTable(_FLAGS)
    jobs = frozenset(_JOBS.split())
    bypass_values: Mapping[str, Collection[str]] = {"--approval-mode": ("yolo",)}
    session_flags = ("--resume", "--session-id")
    prompt_flag = "--prompt-interactive"
    hook_file = "settings.json"
    end_reasons: Mapping[str, Outcome] = {
        "exit": "closed",
        "clear": "closed",
        "logout": "closed",
        "prompt_input_exit": "closed",
        "other": "interrupted",
    }

    def store(self, env: Mapping[str, str]) -> str:
        above = env.get(self.store_variable) or home_of(env)  # the folder above the store
        return os.path.join(os.path.abspath(above), ".gemini")

    def store_environment(self, store: str) -> dict[str, str]:
        above, name = os.path.split(store)
        return {self.store_variable: above if name == ".gemini" else store}

    def named_session(self, line: CommandLine) -> str | None:
        named = super().named_session(line)
        return None if not named or named == "latest" or named.isdigit() else named


CLIENT = GeminiClient()
