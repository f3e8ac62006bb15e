"""Describe the client of Kimi Code, and the older kimi-cli, whose executable has the same name."""

import os
from collections.abc import Mapping

from cly.restore.agents.client import Client, home_of
from cly.restore.agents.flags import FlagTable, Role
from cly.store.errors import UsageError

_FLAGS = {
    Role.REPLAY: """--model,-m= --thinking --no-thinking --plan --verbose --debug
        --max-steps-per-turn= --max-retries-per-step= --max-ralph-iterations=""",
    Role.DIRECTORY: "--add-dir= --work-dir,-w=",
    Role.TRUSTED: "--config-file= --mcp-config-file= --skills-dir=",
    Role.BYPASS: "--yolo,-y,--yes,--auto-approve --auto --afk",
    Role.TEXT: "--config= --mcp-config=",
    # Kimi Code binds the agent to a new session, and refuses --agent beside --session.
    Role.NEVER: """--session,-S,--resume,-r? --continue,-C,-c --agent= --agent-file=
        --input-format= --output-format= --final-message-only""",
    Role.HEADLESS: "--prompt,-p,--command= --print --quiet --acp --wire --help,-h --version,-V",
}
_JOBS = """export fork provider session acp web server rc remote login logout doctor vis
    install-desktop migrate upgrade update term info mcp plugin"""


class KimiClient(Client):
    agent = "kimi"
    programs = ("kimi", "kimi-cli", "kimi-code")
    packages = ("@moonshot-ai/kimi-code/",)
    checked_version = "2.1.0"
    hides_arguments = True
    flags = FlagTable(_FLAGS)
    jobs = frozenset(_JOBS.split())
    session_flags = ("--session",)
    default_store = ".kimi-code"

    def store(self, env: Mapping[str, str]) -> str:
        usual = super().store(env)
        older = env.get("KIMI_SHARE_DIR") or os.path.join(home_of(env), ".kimi")
        is_usual = env.get(self.store_variable) or os.path.isdir(usual)
        return older if not is_usual and os.path.isdir(older) else usual

    def prompt_arguments(self, prompt: str) -> list[str]:
        message = "Kimi Code cannot open a conversation with a first prompt."
        raise UsageError(message, hint=f"Start `kimi`, and paste this: {prompt}")


CLIENT = KimiClient()
