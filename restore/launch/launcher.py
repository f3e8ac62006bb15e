"""Start an agent in this terminal, and record the run."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cly.restore.agents.client import Client, Tracking
from cly.restore.agents.flags import CommandLine, recorded
from cly.restore.agents.profiles import Profile
from cly.restore.runs import log
from cly.store.config.original_file import split_words
from cly.store.config.switches import switch
from cly.store.errors import ClyError
from cly.store.system.process_identity import ProcessId, this_process
from cly.store.system.processes import environment_of

Warn = Callable[[str], None]


class Start(NamedTuple):
    """This holds everything that starting one agent takes."""

    client: Client
    profile: str
    executable: str
    arguments: Sequence[str]
    env: Mapping[str, str]
    wrapper: Sequence[str] = ()
    forked_from: str | None = None
    track: bool = True


def profile_start(profile: Profile, arguments: Sequence[str], warn: Warn) -> Start:
    """Return what `cly PROFILE ARGUMENTS` starts, and change to the profile's directory."""
    env = profile.environment(given_environment())
    override = os.environ.get("CLY_BIN")
    executable = find_executable(override or profile.expand(profile.bin, env), env)
    standing = os.environ.get("CLY_FLAGS")
    flags = profile.flags if standing is None else split_words(standing)
    if profile.dir:
        try:
            os.chdir(profile.expand(profile.dir, env))
            env["PWD"] = os.getcwd()
        except OSError as error:
            warn(f"Starting here, not in {profile.dir}: {error.strerror}.")
    track = not override or is_tracking_required()
    return Start(profile.client, profile.name, executable, [*flags, *arguments], env, track=track)


def launch(start: Start, warn: Warn) -> int:
    """Run the agent. On Unix this process becomes it, or ends as it ends, and never returns."""
    from cly.restore.launch.supervisor import end_as

    return end_as(run_agent(start, warn))


def run_agent(start: Start, warn: Warn, admit: Callable[[], None] | None = None) -> int:
    """Return the agent's exit status, or minus its signal, where this process stays its parent.

    With `admit` it always stays. That is called just before the run is recorded, and may refuse.
    """
    from cly.restore.launch import supervisor

    line = start.client.parse(start.arguments)
    is_wanted = start.track and switch("CLY_TRACK") is not False
    is_tracked = is_wanted and not start.client.is_headless(line, {})
    tracking = _plan_tracking(start, line, warn) if is_tracked else None
    added = tracking.arguments if tracking else ()
    argv = [*start.wrapper, start.executable, *added, *start.arguments]
    env = {name: value for name, value in start.env.items() if name != "CLY_RUN"}

    def begin(process: ProcessId) -> None:
        if admit:
            admit()
        if tracking:
            env["CLY_RUN"] = str(process)
            try:
                _record(start, line, tracking, process)
            except Exception as error:  # No fault in tracking may keep the agent from starting.
                _untracked(error, warn)

    if sys.platform != "win32" and not admit and (not tracking or tracking.reports_end):
        if tracking:
            begin(this_process())
        supervisor.become(argv, env)
    store = start.client.store(env) if tracking else None
    return supervisor.supervise(argv, env, begin, start.client, store)


def find_executable(program: str, env: Mapping[str, str]) -> str:
    if sys.platform == "win32":
        from cly.restore.launch.windows import find_program

        found = find_program(program, env)
    else:
        folders = [""] if os.sep in program else os.get_exec_path(env)
        paths = (os.path.join(folder, program) for folder in folders)
        found = next((p for p in paths if os.path.isfile(p) and os.access(p, os.X_OK)), None)
    if not found:
        raise ClyError(
            f"The executable {program!r} was not found.",
            hint="Install it, or name it with `cly profile set NAME --bin PATH`.",
            code="executable-missing",
        )
    return os.path.abspath(found)


def given_environment() -> dict[str, str]:
    """Return our environment, without the LC_CTYPE that Python adds where the locale is C."""
    env = dict(os.environ)
    if "LC_CTYPE" in env and (first := environment_of(os.getpid())) and "LC_CTYPE" not in first:
        del env["LC_CTYPE"]
    return env


def is_tracking_required() -> bool:
    return switch("CLY_TRACK") is True


def _plan_tracking(start: Start, line: CommandLine, warn: Warn) -> Tracking | None:
    try:
        this_process()
        return start.client.tracking(line, start.executable, start.client.store(start.env))
    except Exception as error:
        _untracked(error, warn)
        return None


def _record(start: Start, line: CommandLine, tracking: Tracking, process: ProcessId) -> None:
    client = start.client
    flags, dropped = recorded(line.options)
    named = client.named_session(line)
    is_new = tracking.session_id or not (named or client.continues(line))
    log.append(
        "start",
        process=str(process),
        agent=client.agent,
        session_id=tracking.session_id or named,
        source="launch",
        trigger="startup" if is_new else "resume",
        profile=start.profile,
        directory=client.working_directory(line, os.getcwd()),
        store=client.store(start.env),
        executable=start.executable,
        wrapper=list(start.wrapper),
        flags=flags,
        dropped=dropped,
        forked_from=start.forked_from,
    )


def _untracked(error: Exception, warn: Warn) -> None:
    if is_tracking_required():
        hint = "Repair the state folder, or unset CLY_TRACK to start without tracking."
        raise ClyError(f"The run cannot be tracked: {error}.", hint=hint, code="tracking-failed")
    warn(f"This run is not tracked: {error}.")
