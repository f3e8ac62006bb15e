"""Describe Codex's client: its flags, and how to find and resume it."""

import os
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence

from cly.ingest.agents.codex.names import ids_in
from cly.restore.agents.client import Client, Held, Outcome, Place, Tracking, is_session_id
from cly.restore.agents.codex import overrides as codex_overrides
from cly.restore.agents.flags import CommandLine, FlagTable, Option, Role
from cly.store.system.process_identity import ProcessId
from cly.store.system.processes import open_files

_FLAGS = {
    Role.REPLAY: """--model,-m= --sandbox,-s= --ask-for-approval,-a= --approve-for-me --full-auto
        --search --oss --local-provider= --strict-config --no-alt-screen --disable= --config,-c=""",
    Role.DIRECTORY: "--add-dir=",
    Role.TRUSTED: "--profile,-p= --enable=",
    Role.BYPASS: """--dangerously-bypass-approvals-and-sandbox,--yolo
        --dangerously-bypass-hook-trust""",
    # The launcher decides on --no-daemon afresh, by what the installed version takes.
    Role.NEVER: """--remote= --remote-auth-token-env= --image,-i+ --cd,-C= --worktree --last --all
        --include-non-interactive --no-daemon --env=""",
    Role.HEADLESS: "--help,-h --version,-V --cloud",
}
_JOBS = """agents exec e review login logout mcp mcp-server plugin app app-server remote-control
    completion update doctor sandbox debug apply a queue archive delete migrate-rollouts
    migrate-nfs-db unarchive cloud exec-server features help proto"""
_LOCKS = "thread-writer-locks"


class CodexClient(Client):
    agent = "codex"
    programs = ("codex",)
    packages = ("/codex-x86_64-", "/codex-aarch64-")
    checked_version = "0.177.3"
    flags = FlagTable(_FLAGS)
    jobs = frozenset(_JOBS.split())
    bypass_values: Mapping[str, Collection[str]] = {"--sandbox": ("danger-full-access",)}
    default_store = ".codex"
    hook_file = "hooks.json"
    end_reasons: Mapping[str, Outcome] = {"other": "closed"}  # A signal runs no hook at all.

    def parse(self, arguments: Sequence[str]) -> CommandLine:
        line = self.flags.parse(arguments)
        return line._replace(options=[codex_overrides.by_key(option) for option in line.options])

    def is_shared(self, line: CommandLine) -> bool:
        return not {"app-server", "exec-server", "remote-control"}.isdisjoint(line.words[:1])

    def bypasses(self, options: Sequence[Option], place: Place) -> list[Option]:
        found = super().bypasses(options, place)
        found += [option for option in options if codex_overrides.sets_bypass(option, place.store)]
        if any(option.name != "--dangerously-bypass-hook-trust" for option in found):
            found += filter(codex_overrides.never_asks, options)  # The other half of the bypass.
        return found

    def instead_of_bypass(self, kept: Sequence[Option]) -> list[Option]:
        """Return the usual sandbox and approval options, where none is given.

        A resume takes from the history whatever the command line leaves open.
        """
        said = {codex_overrides.override(option)[0] or option.name for option in kept}
        if said & {"--full-auto", "--approve-for-me"}:
            return []
        usual = [
            ("--sandbox", "sandbox_mode", "workspace-write"),
            ("--ask-for-approval", "approval_policy", "on-request"),
        ]
        return [Option(flag, Role.REPLAY, (v,)) for flag, key, v in usual if not said & {flag, key}]

    def named_session(self, line: CommandLine) -> str | None:
        words = line.words + line.literal
        is_exact = words[:1] == ["resume"] and len(words) > 1 and not line.find("--last")
        return words[1] if is_exact and is_session_id(words[1]) else None

    def working_directory(self, line: CommandLine, started_in: str) -> str:
        chosen = line.find("--cd")
        return os.path.normpath(os.path.join(started_in, chosen.value)) if chosen else started_in

    def resume_arguments(self, session_id: str, flags: Sequence[str]) -> list[str]:
        return ["resume", session_id, *flags]

    def fork_arguments(self, session_id: str, flags: Sequence[str]) -> list[str]:
        return ["fork", session_id, *flags]

    def is_locked(self, store: str, session_id: str) -> bool:
        if sys.platform == "win32":
            return False
        import fcntl

        try:
            with open(os.path.join(store, _LOCKS, f"{session_id}.lock"), "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def tracking(self, line: CommandLine, executable: str, store: str) -> Tracking:
        """Behind the shared daemon, nothing tells which window holds which conversation."""
        from cly.restore.agents.probe import takes_flag

        named = self.named_session(line)
        # A conversation that the daemon has can only be joined through it.
        if line.find("--no-daemon", "--remote") or (named and self.is_locked(store, named)):
            return Tracking()
        return Tracking(["--no-daemon"] if takes_flag(executable, "--no-daemon") else [])

    def held(self, processes: Sequence[ProcessId], store: str) -> Held:
        """Tell the conversation from the client's open files.

        A client with no daemon keeps its conversation's lock open, and its rollout once used.
        """
        inside = os.path.join(os.path.realpath(store), "")
        paths = [p for one in processes for p in open_files(one.pid) if p.startswith(inside)]
        if rollouts := [path for path in paths if ids_in(path)[0] and not _is_subagent(path)]:
            # After /new it keeps the earlier one open too, and no longer writes to it.
            return Held(ids_in(max(rollouts, key=_modified))[0])
        return Held(unused=any(os.path.dirname(path).endswith(_LOCKS) for path in paths))

    def histories(self, store: str, session_ids: Collection[str]) -> dict[str, str]:
        """Return each thread's newest rollout, which is the one that Codex goes on with."""
        found = rollouts_in(store, lambda thread, _: thread in session_ids)
        return {ids_in(path)[0]: path for path in found.values()}

    def current_options(
        self, options: Sequence[Option], history: str, since: str, place: Place
    ) -> list[Option]:
        from cly.restore.agents.codex.permissions import refreshed

        return refreshed(options, history, since, place)


def rollouts_in(store: str, is_wanted: Callable[[str, str], bool]) -> dict[str, str]:
    """Return the paths by rollout id, the oldest first, of the wanted threads and segments."""
    found = {
        ids[1] or ids[0]: os.path.join(folder, name)
        for top in ("archived_sessions", "sessions")
        for folder, _, names in os.walk(os.path.join(store, top), followlinks=False)
        for name in sorted(names, reverse=True)
        if is_wanted(*(ids := ids_in(name)))
    }
    # Codex's ids begin with the time, and unlike the time in a name, that never runs backwards.
    return dict(sorted(found.items(), key=lambda item: (item[0] != ids_in(item[1])[0], item[0])))


def _modified(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0


def _is_subagent(rollout: str) -> bool:
    try:
        with open(rollout, "rb") as file:
            return bool(re.search(rb'"source":\s*\{', file.readline(1 << 20)))
    except OSError:
        return False


CLIENT = CodexClient()
