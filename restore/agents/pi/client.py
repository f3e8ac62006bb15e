"""Describe pi's client: its flags, and how to find and resume it."""

from collections.abc import Mapping, Sequence

from cly.restore.agents.client import Client
from cly.restore.agents.flags import CommandLine, FlagTable, Role

_FLAGS = {
    Role.REPLAY: """--provider= --model= --models= --thinking= --tools,-t= --no-tools,-nt
        --no-builtin-tools,-nbt --no-extensions,-ne --no-skills,-ns --no-prompt-templates,-np
        --no-themes --no-context-files,-nc --verbose --offline --exclude-tools,-xt= --no-mcp
        --use-theme= --tui-mode= --no-approve,-na""",
    Role.TRUSTED: """--extension,-e= --skill= --prompt-template= --theme= --session-dir=
        --agent-dir= --approve,-a""",
    Role.TEXT: "--system-prompt= --append-system-prompt=",
    Role.SECRET: "--api-key=",
    Role.NEVER: "--session= --fork= --continue,-c --resume,-r --mode= --session-id= --name,-n=",
    Role.HEADLESS: "--print,-p --no-session --export? --list-models? --help,-h --version,-v",
}


class PiClient(Client):
    agent = "pi"
    programs = ("pi",)
    packages = ("/pi-coding-agent/",)
    checked_version = "1.10.0"
    hides_arguments = True
    flags = FlagTable(_FLAGS)
    jobs = ("install", "remove", "uninstall", "update", "list", "config", "auth", "mcp")
    session_flags = ("--session", "--session-id")
    default_store = ".pi/agent"

    def is_headless(self, line: CommandLine, env: Mapping[str, str]) -> bool:
        mode = line.find("--mode")
        return bool(mode and mode.value != "text") or super().is_headless(line, env)

    def fork_arguments(self, session_id: str, flags: Sequence[str]) -> list[str]:
        return [*flags, "--fork", session_id]


CLIENT = PiClient()
