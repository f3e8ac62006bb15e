"""Describe GitHub Copilot CLI's client: its flags, and how to find and resume it."""

import os
from collections.abc import Sequence

from cly.restore.agents.client import Client
from cly.restore.agents.flags import CommandLine, FlagTable, Role

_FLAGS = {
    Role.REPLAY: """--model= --reasoning-effort,--effort= --context= --auto-tier= --agent= --banner
        --disable-client-telemetry --enable-memory --disallow-temp-dir --screen-reader --plain-diff
        --log-level= --stream= --disable-mcp-server= --disable-builtin-mcps --deny-tool+ --deny-url+
        --available-tools+ --excluded-tools+ --secret-env-vars+ --max-autopilot-continues= --plan
        --experimental --mouse? --max-ai-credits= --no-custom-instructions --no-auto-update
        --no-ask-user --no-color --no-experimental --no-bash-env --no-mouse --no-remote
        --no-remote-export --no-eager-powershell-resolution""",
    Role.DIRECTORY: "--add-dir=",
    Role.TRUSTED: """--log-dir= --extension-sdk-path= --enable-all-github-mcp-tools --plugin-dir=
        --add-github-mcp-toolset= --add-github-mcp-tool= --allow-all-mcp-server-instructions
        --allow-tool+ --allow-url+ --mode= --autopilot --bash-env? --remote --remote-export
        --enable-mcp-server= --assisted-approval --mcp-github-auth= --usage-output-file=""",
    Role.BYPASS: "--allow-all --yolo --allow-all-tools --allow-all-paths --allow-all-urls",
    Role.TEXT: "--additional-mcp-config=",
    Role.NEVER: """--resume,-r? --continue --session-id= --name,-n= --connect? --interactive,-i=
        --fleet --trust-folder --silent,-s -C= --output-format= --share? --share-gist --attachment=
        --environment-compute-id= --dynamic-retrieval=""",
    Role.HEADLESS: "--prompt,-p? --acp --environment-host? --help,-h --version,-v",
}
_JOBS = """app login help init config update version workflow sessions memories plugin mcp skill
    instruction lsp sandbox completion"""


class CopilotClient(Client):
    agent = "copilot"
    programs = ("copilot",)
    packages = ("@github/copilot/",)
    checked_version = "1.0.102"
    flags = FlagTable(_FLAGS)
    jobs = frozenset(_JOBS.split())
    session_flags = ("--resume", "--session-id")
    prompt_flag = "--interactive"
    default_store = ".copilot"

    def working_directory(self, line: CommandLine, started_in: str) -> str:
        chosen = line.find("-C")
        return os.path.normpath(os.path.join(started_in, chosen.value)) if chosen else started_in

    def resume_arguments(self, session_id: str, flags: Sequence[str]) -> list[str]:
        return [*flags, f"--resume={session_id}"]


CLIENT = CopilotClient()
