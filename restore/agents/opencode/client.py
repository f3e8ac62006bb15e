"""Describe OpenCode's client: its flags, and how to find and resume it."""

import os
from collections.abc import Mapping

from cly.restore.agents.client import Client, home_of
from cly.restore.agents.flags import CommandLine, FlagTable, Role

_FLAGS = {
    Role.REPLAY: """--model,-m= --agent= --print-logs --log-level= --pure --mini --no-replay
        --replay-limit= --standalone""",
    Role.TRUSTED: "--port= --hostname= --mdns --mdns-domain= --cors+ --server=",
    Role.BYPASS: "--auto --yolo --dangerously-skip-permissions",
    Role.NEVER: "--session,-s= --continue,-c --fork --prompt=",
    Role.HEADLESS: "--help,-h --version,-v --completions= --wizard",
}
_JOBS = """completion acp mcp attach run debug providers auth agent upgrade uninstall serve web
    models stats export import github pr session plugin plug db update api service reload pair"""


class OpenCodeClient(Client):
    agent = "opencode"
    programs = ("opencode", ".opencode")
    checked_version = "1.19.5"
    flags = FlagTable(_FLAGS)
    jobs = frozenset(_JOBS.split())
    session_flags = ("--session",)
    fork_flags = ("--fork",)
    prompt_flag = "--prompt"

    def store(self, env: Mapping[str, str]) -> str:
        data = env.get("XDG_DATA_HOME") or os.path.join(home_of(env), ".local", "share")
        return super().store(env) or os.path.join(data, "opencode")

    def is_shared(self, line: CommandLine) -> bool:
        return line.words[:1] in (["serve"], ["web"])

    def working_directory(self, line: CommandLine, started_in: str) -> str:
        project = os.path.normpath(os.path.join(started_in, *line.words[:1]))
        return project if os.path.isdir(project) else started_in


CLIENT = OpenCodeClient()
