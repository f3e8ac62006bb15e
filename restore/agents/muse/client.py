"""Describe Muse Code's client. The table follows a user's copy of its --help, and was never run."""

import os
from collections.abc import Collection, Mapping, Sequence

from cly.restore.agents.client import Client, home_of, is_session_id
from cly.restore.agents.flags import CommandLine, FlagTable, Role

_FLAGS = {
    Role.REPLAY: """--model= --reasoning-effort= --provider= --preset= --approval-mode=
        --disable-shell --disable-write --parallel-tool-calls --no-parallel-tool-calls""",
    Role.DIRECTORY: "--workspace=",
    Role.TRUSTED: """--trust-workspace --permission-profile= --sandbox-network= --approval-judge=
        --base-url= --enable-shell-tool""",
    Role.BYPASS: "--yolo --disable-approval --disable-sandbox",
    Role.TEXT: "--agents=",
    Role.NEVER: "--last --image=",
    Role.HEADLESS: "--no-session-log --help,-h --version,-V",
}
_JOBS = """auth config exec export init login logout mcp sandbox schema serve session-message
    skills trace usage model-profile"""


class MuseClient(Client):
    agent = "muse"
    programs = ("muse",)
    flags = FlagTable(_FLAGS)
    jobs = frozenset(_JOBS.split())
    bypass_values: Mapping[str, Collection[str]] = {"--approval-mode": ("never",)}

    def store(self, env: Mapping[str, str]) -> str:
        data = env.get("XDG_DATA_HOME") or os.path.join(home_of(env), ".local", "share")
        return super().store(env) or os.path.join(data, "muse")

    def named_session(self, line: CommandLine) -> str | None:
        command, session_id, *_ = *line.words, "", ""
        return session_id if command == "resume" and is_session_id(session_id) else None

    def resume_arguments(self, session_id: str, flags: Sequence[str]) -> list[str]:
        return ["resume", session_id, *flags]


CLIENT = MuseClient()
