"""Check that the hooks are in place and can run, and check what they have recorded."""

import os
import shlex
import shutil
import time
from collections.abc import Iterator

from cly.ingest.agents.catalog import CATALOG, agents_that_can
from cly.restore.doctor.finding import Finding
from cly.restore.hooks.agent_settings import settings_of
from cly.restore.hooks.hook_files import HookFile, hook_files_in_use
from cly.restore.hooks.installation import hook_command, plan_install
from cly.restore.hooks.settings_text import EVENTS, installed, setting
from cly.restore.runs.events import decode_events
from cly.restore.runs.hook import failure_path
from cly.restore.runs.log import read_lines

_FAILURE_SECONDS = 7 * 86400


def hooks() -> Iterator[Finding]:
    changes = plan_install(hook_files_in_use())
    if not changes:
        *others, last = (CATALOG[agent].title for agent in agents_that_can("hooks"))
        fix = f"Install {', '.join(others)} or {last}, then run `cly install`."
        yield Finding("hooks", "warning", "No agent that has hooks was found.", fix)
    for change in changes:
        if change.problem:
            yield Finding("hooks", "problem", change.problem.message, change.problem.hint)
        else:
            yield _site(change.file, change.before or b"")
    if (
        os.path.isfile(path := failure_path())
        and os.path.getmtime(path) > time.time() - _FAILURE_SECONDS
    ):
        with open(path, encoding="utf-8", errors="replace") as file:
            message = f"A hook has failed: {file.read(500).strip()}"
        yield Finding("hooks", "warning", message, f"Remove the cause, then delete {path}.")


def registry() -> Iterator[Finding]:
    events = list(decode_events(read_lines()))
    if torn := events.count(None):
        message = f"{torn} of the run registry's {len(events)} lines are torn, and are skipped."
        yield Finding("registry", "warning", message, "cly prune")
    else:
        yield Finding("registry", "ok", f"Events in the run registry: {len(events):,}.")


def _site(file: HookFile, content: bytes) -> Finding:
    commands, agent_settings = installed(content), settings_of(file.agent)
    if missing := [event for event in EVENTS if event not in commands]:
        message = f"{file.path} has no {' or '.join(missing)} hook of cly's."
        return Finding("hooks", "problem", message, "cly install")
    for command in commands.values():
        if not shutil.which(program := shlex.split(command)[0]):
            message = f"The hooks in {file.path} call {program}, which is gone."
            return Finding("hooks", "problem", message, "cly install")
    if (
        agent_settings.off_switch
        and setting(content, *agent_settings.off_switch[0]) is agent_settings.off_switch[1]
    ):
        name = ".".join(agent_settings.off_switch[0])
        message = f"{name} in {file.path} switches every hook off."
        return Finding("hooks", "problem", message, f"Remove {name} from that file.")
    if set(commands.values()) != {hook_command(file.agent)}:
        message = f"The hooks in {file.path} call cly by another path than this one's."
        return Finding("hooks", "warning", message, "cly install")
    if not agent_settings.is_trusted(file.path):
        message = f"The hooks in {file.path} do not run until you trust them."
        return Finding("hooks", "warning", message, agent_settings.trust_advice)
    return Finding("hooks", "ok", f"{file.path} has both hooks.")
