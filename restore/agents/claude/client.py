"""Describe Claude Code's client: its flags, and how to find and resume it."""

import json
import os
from collections.abc import Collection, Mapping, Sequence

from cly.restore.agents.client import Client, Held, Outcome, Place, Tracking, is_session_id
from cly.restore.agents.flags import CommandLine, FlagTable, Option, Role
from cly.restore.agents.process_file import held_by_process_file
from cly.store.config.locations import state_home
from cly.store.system.encoding import decode_text
from cly.store.system.process_identity import ProcessId

_FLAGS = {
    Role.REPLAY: """--model= --fallback-model= --effort= --agent= --permission-mode= --autocompact=
        --ax-screen-reader --bare --betas+ --brief --chrome --no-chrome --debug,-d? --ide --verbose
        --disable-slash-commands --disallowedTools,--disallowed-tools+ --tools+ --restricted
        --exclude-dynamic-system-prompt-sections --prompt-suggestions? --safe-mode
        --setting-sources= --strict-mcp-config --system-prompt-snapshot= --thinking=
        --teammate-mode=""",
    Role.DIRECTORY: "--add-dir+",
    Role.TRUSTED: """--allowedTools,--allowed-tools+ --settings= --mcp-config+ --plugin-dir=
        --debug-file= --system-prompt-file= --append-system-prompt-file= --remote-control,--rc?
        --remote-control-session-name-prefix=""",
    Role.BYPASS: "--dangerously-skip-permissions --allow-dangerously-skip-permissions",
    Role.TEXT: "--system-prompt= --append-system-prompt= --agents= --plugin-url=",
    Role.NEVER: """--resume,-r? --continue,-c --session-id= --fork-session --name,-n= --from-pr?
        --teleport? --worktree,-w? --tmux --file+ --forward-subagent-text --include-hook-events
        --include-partial-messages --input-format= --output-format= --json-schema= --max-turns=
        --max-budget-usd= --no-session-persistence --permission-prompts= --replay-user-messages
        --permission-prompt-tool= --allow-account-switch""",
    Role.HEADLESS: """--print,-p --bg,--background --cloud? --environment= --desktop --help,-h
        --version,-v --sdk-url= --agent-id= --parent-session-id= --chrome-native-host
        --claude-in-chrome-mcp""",
}
_JOBS = """agents attach auth auto-mode config daemon doctor gateway import install logs mcp plugin
    plugins purge remote-control respawn rm setup-token stop kill ultrareview update upgrade
    accept-program"""
_SESSION_VARIABLES = """CLAUDECODE CLAUDE_PID CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID
    CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_SESSION_ATTENDED CLAUDE_CODE_MESSAGING_SOCKET"""
_ENDS: Mapping[str, Outcome] = {
    "prompt_input_exit": "closed",
    "clear": "closed",
    "resume": "closed",
    "logout": "closed",
    "bypass_permissions_disabled": "closed",
    "other": "interrupted",
}
_SETTINGS_LIMIT = 4 << 20


class ClaudeClient(Client):
    agent = "claude"
    programs = ("claude",)
    packages = ("@anthropic-ai/claude-code", "/claude/versions/")
    checked_version = "2.1.358"
    flags = FlagTable(_FLAGS)
    jobs = frozenset(_JOBS.split())
    bypass_values: Mapping[str, Collection[str]] = {"--permission-mode": ("bypasspermissions",)}
    session_flags = ("--resume",)
    fork_flags = ("--fork-session",)
    continue_flags = ("--resume", "--continue", "--from-pr", "--teleport")
    session_variables = tuple(_SESSION_VARIABLES.split())
    default_store = ".claude"
    hook_file = "settings.json"
    end_reasons = _ENDS
    pid_variable = "CLAUDE_PID"

    def parse(self, arguments: Sequence[str]) -> CommandLine:
        line = self.flags.parse(arguments)
        return line._replace(options=[_by_value(option) for option in line.options])

    def is_headless(self, line: CommandLine, env: Mapping[str, str]) -> bool:
        is_embedded = env.get("CLAUDE_CODE_ENTRYPOINT", "cli") != "cli"
        return is_embedded or super().is_headless(line, env)

    def is_shared(self, line: CommandLine) -> bool:
        return line.words[:1] in (["daemon"], ["gateway"])

    def bypasses(self, options: Sequence[Option], place: Place) -> list[Option]:
        settings = [option for option in options if option.name == "--settings"]
        by_settings = [option for option in settings if _sets_bypass(option.value, place)]
        return super().bypasses(options, place) + by_settings

    def named_session(self, line: CommandLine) -> str | None:
        chosen = line.find("--session-id")
        if chosen and is_session_id(chosen.value):
            return chosen.value
        return super().named_session(line)

    def tracking(self, line: CommandLine, executable: str, store: str) -> Tracking:
        session_id = None if line.find("--session-id") or self.continues(line) else _new_uuid()
        arguments = ["--session-id", session_id] if session_id else []
        # Only one --settings counts, and these modes run no hooks.
        if line.find("--settings", "--bare", "--safe-mode"):
            return Tracking(arguments, session_id)
        return Tracking([*arguments, "--settings", _write_hook_settings()], session_id, True)

    def takes_hooks(self, store: str) -> bool:
        from cly.ingest.agents.claude.cowork import COWORK

        return os.path.isdir(store) and os.path.basename(store) != COWORK

    def held(self, processes: Sequence[ProcessId], store: str) -> Held:
        return held_by_process_file(processes, store)

    def histories(self, store: str, session_ids: Collection[str]) -> dict[str, str]:
        wanted = {f"{session_id}.jsonl": session_id for session_id in session_ids}
        projects = os.path.join(store, "projects")
        return {
            wanted[name]: os.path.join(projects, folder, name)
            for folder in _names(projects)
            for name in wanted.keys() & _names(os.path.join(projects, folder))
        }


def _by_value(option: Option) -> Option:
    """--settings and --mcp-config take a file, or JSON that may hold anything."""
    if option.name not in ("--settings", "--mcp-config"):
        return option
    if os.path.basename(option.value) == "cly-hooks.json":
        return option._replace(role=Role.NEVER)
    if any(value.startswith(("/dev/", "/proc/")) for value in option.values):
        return option._replace(role=Role.UNKNOWN, values=())  # A pipe, which is gone by then.
    if any(value.lstrip("\ufeff \t\r\n").startswith(("{", "[")) for value in option.values):
        return option._replace(role=Role.TEXT)
    return option


def _sets_bypass(settings: str, place: Place) -> bool:
    path = os.path.join(place.directory, os.path.expanduser(settings))
    if os.path.isfile(path):
        try:
            with open(path, "rb") as file:
                settings = decode_text(file.read(_SETTINGS_LIMIT), errors="replace")
        except OSError:
            return True
    try:
        settings = json.dumps(json.loads(settings))  # This undoes escapes.
    except (ValueError, RecursionError):
        settings = settings.replace("\\u", '"bypassPermissions"')
    return '"bypasspermissions"' in settings.lower()


def _write_hook_settings() -> str:
    from cly.store.system.files import write_atomic
    from cly.store.system.own_command import own_command, shell_line

    hook = {"type": "command", "command": shell_line(own_command("hook", "claude"))}
    hooks = {event: [{"hooks": [hook]}] for event in ("SessionStart", "SessionEnd")}
    wanted = json.dumps({"hooks": hooks}).encode()
    path = os.path.join(state_home(), "cly-hooks.json")
    try:
        with open(path, "rb") as file:
            if file.read() == wanted:
                return path
    except FileNotFoundError:
        pass
    write_atomic(path, wanted)
    return path


def _new_uuid() -> str:
    """Return a version 4 UUID. Importing `uuid` would take a tenth of the launcher's time."""
    digits = os.urandom(16).hex()
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}"


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


CLIENT = ClaudeClient()
