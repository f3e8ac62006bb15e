"""The client of Kimi Code, and of the older kimi-cli. The table follows their manuals."""

import os
from collections.abc import Mapping

from cly.restore.clients.client import Client, home_of
from cly.restore.clients.flags import FlagTable, Role

_FLAGS = {
    Role.REPLAY: "--model,-m= --agent= --thinking --no-thinking --plan --verbose --debug",
    Role.DIRECTORY: "--add-dir=",
    Role.TRUSTED: "--agent-file= --config-file= --mcp-config-file= --skills-dir=",
    Role.BYPASS: "--yolo,-y,--yes,--auto-approve --auto --afk",
    Role.TEXT: "--config= --mcp-config=",
    Role.NEVER: "--session,-S,--resume,-r? --continue,-C,-c --output-format=",
    Role.HEADLESS: "--prompt,-p? --print --quiet --acp --wire --help,-h --version,-V",
}


class KimiClient(Client):
    agent = "kimi"
    programs = ("kimi", "kimi-cli", "kimi-code")
    packages = ("@moonshot-ai/kimi-code/",)
    flags = FlagTable(_FLAGS)
    jobs = ("login", "logout", "info", "acp", "mcp", "web", "server", "export", "upgrade", "doctor")
    session_flags = ("--session",)
    store_variable = "KIMI_CODE_HOME"
    default_store = ".kimi-code"

    def store(self, env: Mapping[str, str]) -> str:
        usual = super().store(env)
        older = env.get("KIMI_SHARE_DIR") or os.path.join(home_of(env), ".kimi")
        is_usual = env.get(self.store_variable) or os.path.isdir(usual)
        return older if not is_usual and os.path.isdir(older) else usual


CLIENT = KimiClient()
