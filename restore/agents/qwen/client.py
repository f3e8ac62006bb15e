"""Describe Qwen Code's client: its flags, and how to find and resume it."""

from collections.abc import Collection, Mapping, Sequence

from cly.restore.agents.client import Client, Held, Outcome
from cly.restore.agents.flags import CommandLine, FlagTable, Role
from cly.restore.agents.process_file import held_by_process_file
from cly.store.system.process_identity import ProcessId

_FLAGS = {
    Role.REPLAY: """--model,-m= --fallback-model= --debug,-d --bare --safe-mode --chat-recording
        --output-style= --sandbox,-s --approval-mode= --experimental-lsp --channel= --auth-type=
        --allowed-mcp-server-names= --extensions,-e= --screen-reader --max-session-turns=
        --max-wall-time= --max-tool-calls= --max-subagent-depth= --exclude-tools= --core-tools=
        --disabled-slash-commands= --restore-ask-user-question""",
    Role.DIRECTORY: "--include-directories,--add-dir=",
    Role.TRUSTED: """--allowed-tools= --sandbox-image= --insecure --openai-logging --no-sandbox
        --openai-logging-dir= --telemetry --telemetry-target= --telemetry-otlp-protocol=
        --telemetry-log-prompts --telemetry-outfile=""",
    Role.BYPASS: "--yolo,-y",
    Role.TEXT: """--system-prompt= --append-system-prompt= --mcp-config= --openai-base-url=
        --telemetry-otlp-endpoint=""",
    Role.SECRET: "--openai-api-key= --proxy=",
    Role.NEVER: """--resume,-r? --continue,-c --session-id= --fork-session --worktree?
        --prompt-interactive,-i= --input-format= --output-format,-o= --include-partial-messages
        --json-fd= --json-file= --json-schema= --input-file=""",
    Role.HEADLESS: "--prompt,-p? --acp --list-extensions,-l --version,-v --help,-h",
}


class QwenClient(Client):
    agent = "qwen"
    programs = ("qwen",)
    packages = ("@qwen-code/qwen-code/",)
    checked_version = "0.24.4"
    flags = FlagTable(_FLAGS)
    bypass_values: Mapping[str, Collection[str]] = {"--approval-mode": ("yolo",)}
    session_flags = ("--resume", "--session-id")
    fork_flags = ("--fork-session",)
    prompt_flag = "--prompt-interactive"
    default_store = ".qwen"
    hook_file = "settings.json"
    end_reasons: Mapping[str, Outcome] = {
        "prompt_input_exit": "closed",
        "clear": "closed",
        "logout": "closed",
        "other": "interrupted",
    }

    def is_headless(self, line: CommandLine, env: Mapping[str, str]) -> bool:
        """Count any word as a job: it is a subcommand, or a prompt that is answered once."""
        unknown = sum(option.role is Role.UNKNOWN for option in line.options)
        return len(line.words) > unknown or super().is_headless(line, env)

    def is_shared(self, line: CommandLine) -> bool:
        return line.words[:1] == ["serve"]

    def held(self, processes: Sequence[ProcessId], store: str) -> Held:
        return held_by_process_file(processes, store)


CLIENT = QwenClient()
