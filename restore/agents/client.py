"""Define the contract between cly and one agent's command-line client.

The hook and the launcher import these modules, so heavy imports wait until a method needs them.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from cly.ingest.agents.catalog import store_variable
from cly.restore.agents.flags import CommandLine, FlagTable, Option, Role
from cly.store.system.process_identity import ProcessId

# closed: on purpose. unknown: for a reason that cly has never seen, which counts as a crash.
Outcome = Literal["closed", "interrupted", "unknown"]


class Place(NamedTuple):
    """A client's relative paths and named settings refer to this place, where it runs."""

    directory: str
    store: str


class Tracking(NamedTuple):
    """This says what the launcher adds to a command line in order to follow the conversation."""

    arguments: Sequence[str] = ()
    session_id: str | None = None
    reports_end: bool = False  # Hooks tell how the run ends, so the launcher need not stay.


class Held(NamedTuple):
    """This is a running client's own word on its conversation."""

    session_id: str | None = None
    directory: str | None = None
    unused: bool = False  # It was opened new, so without a history nothing was said in it yet.
    headless: bool = False


class Client(Protocol):
    agent: str
    programs: Sequence[str]  # what its executable is called; cly starts the first
    packages: Sequence[str] = ()  # parts of a path that mark its script or binary
    checked_version: str = ""  # the release whose --help the table was checked against
    hides_arguments: bool = False  # It overwrites its command line, so a job looks like a window.
    flags: FlagTable = FlagTable({})
    jobs: Collection[str] = ()  # the subcommands that open no conversation
    bypass_values: Mapping[str, Collection[str]] = {}  # flags that bypass with certain values
    session_flags: Sequence[str] = ()  # flags whose value is the conversation's id
    fork_flags: Sequence[str] = ()  # flags under which that id is only the parent's
    continue_flags: Sequence[str] = ("--resume", "--continue", "--session", "--fork")
    prompt_flag: str = ""  # takes a first prompt and stays interactive; empty: a plain word does
    session_variables: Sequence[str] = ()  # what it sets for its tools, and must not inherit
    default_store: str = ""  # below the home
    hook_file: str = ""  # the file in the store that takes SessionStart and SessionEnd hooks
    end_reasons: Mapping[str, Outcome] = {}
    pid_variable: str = ""  # tells a hook the client's PID

    @property
    def store_variable(self) -> str:
        return store_variable(self.agent)

    def store(self, env: Mapping[str, str]) -> str:
        """Return the store that a client with this environment uses, or "" if cly knows of none."""
        chosen = env.get(self.store_variable)
        if chosen or not self.default_store:
            return os.path.abspath(chosen) if chosen else ""
        return os.path.normpath(os.path.join(home_of(env), self.default_store))

    def takes_hooks(self, store: str) -> bool:
        """Return whether a client reads its settings from this store."""
        return os.path.isdir(store)

    def store_environment(self, store: str) -> dict[str, str]:
        """Return the variables that make a client use this store."""
        return {self.store_variable: store} if self.store_variable else {}

    def parse(self, arguments: Sequence[str]) -> CommandLine:
        """Return the command line, with the roles that its flags have given their values."""
        return self.flags.parse(arguments)

    def is_headless(self, line: CommandLine, env: Mapping[str, str]) -> bool:
        roles = [option.role for option in line.options]
        # The value of an unknown flag looks like a word, and may stand before the subcommand.
        first_words = line.words[: 1 + roles.count(Role.UNKNOWN)]
        return Role.HEADLESS in roles or any(word in self.jobs for word in first_words)

    def is_shared(self, line: CommandLine) -> bool:
        """Return whether this is a daemon that serves other clients, and must not be stopped."""
        return False

    def bypasses(self, options: Sequence[Option], place: Place) -> list[Option]:
        """Return the options that switch permission checks off, in whatever spelling."""
        return [
            option
            for option in options
            if option.role is Role.BYPASS
            or option.value.strip().lower() in self.bypass_values.get(option.name, ())
        ]

    def instead_of_bypass(self, kept: Sequence[Option]) -> list[Option]:
        """Return the options that stop a resume from taking a dropped bypass from the history."""
        return []

    def named_session(self, line: CommandLine) -> str | None:
        """Return the conversation that the command line names exactly."""
        option = None if line.find(*self.fork_flags) else line.find(*self.session_flags)
        return option.value if option and is_session_id(option.value) else None

    def continues(self, line: CommandLine) -> bool:
        """Return whether the command line opens or copies a conversation that exists."""
        return bool(line.find(*self.continue_flags)) or line.words[:1] in (["resume"], ["fork"])

    def prompt_arguments(self, prompt: str) -> list[str]:
        """Return the arguments that open a new conversation with this first prompt."""
        if self.prompt_flag:
            return [f"{self.prompt_flag}={prompt}"]
        is_plain = " " in prompt and not prompt.startswith(("-", "@"))
        return [prompt if is_plain else f" {prompt}"]  # Else it is a flag, a file or a subcommand.

    def working_directory(self, line: CommandLine, started_in: str) -> str:
        return started_in

    def resume_arguments(self, session_id: str, flags: Sequence[str]) -> list[str] | None:
        """Return what follows the executable, or None where cly knows no way."""
        return [*flags, self.session_flags[0], session_id] if self.session_flags else None

    def fork_arguments(self, session_id: str, flags: Sequence[str]) -> list[str] | None:
        resume = self.resume_arguments(session_id, flags)
        return [*resume, self.fork_flags[0]] if resume and self.fork_flags else None

    def is_locked(self, store: str, session_id: str) -> bool:
        """Return whether another process has the conversation, so that no other may write."""
        return False

    def tracking(self, line: CommandLine, executable: str, store: str) -> Tracking:
        return Tracking()

    def held(self, processes: Sequence[ProcessId], store: str) -> Held:
        """Ask a running client, given as its wrapper and the copies that this started."""
        return Held()

    def histories(self, store: str, session_ids: Collection[str]) -> dict[str, str]:
        """Return the file of each of these conversations that the store holds."""
        from pathlib import Path

        from cly.ingest.agents.registry import agents, reader_for
        from cly.ingest.scan import Scan
        from cly.store.errors import ClyError

        if not store or self.agent not in agents():
            return {}
        try:
            sources = reader_for(self.agent).discover(Path(store), Scan(self.agent))
            return {s.session_id: s.path for s in sources if s.session_id in session_ids}
        except (ClyError, OSError):
            return {}

    def current_options(
        self, options: Sequence[Option], history: str, since: str, place: Place
    ) -> list[Option]:
        """Return the options, corrected by what the history says has changed after `since`."""
        return list(options)


def is_session_id(text: str) -> bool:
    """Safe as a file name and as an argument, which an id from another machine need not be."""
    return bool(re.fullmatch(r"[A-Za-z0-9][\w.-]{0,199}", text, re.ASCII))


def home_of(env: Mapping[str, str]) -> str:
    """Return the home under this environment. A process with none is on no store of ours."""
    return env.get("USERPROFILE" if os.name == "nt" else "HOME") or os.devnull
