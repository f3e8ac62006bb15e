"""Check what no agent documents against what the recent runs have left behind."""

import os
import time
from collections.abc import Iterator, Sequence

from cly.ingest.agents.catalog import can
from cly.ingest.redaction import Redactor
from cly.restore.agents.client import Client
from cly.restore.agents.registry import client_for
from cly.restore.doctor.finding import Finding
from cly.restore.hooks.hook_files import hooked_agents
from cly.restore.recovery.preview import read_preview
from cly.restore.recovery.states import Conversation
from cly.restore.recovery.survey import survey
from cly.restore.runs.client_process import own_processes

_SAMPLE = 10
_UPGRADE = "Upgrade cly."


def internals() -> Iterator[Finding]:
    now = time.time()
    recent = [each for each in survey(record=False) if each.is_recent(now)]
    if not recent:
        yield Finding("internals", "ok", "No recent run to check the agents' internals against.")
    for agent in hooked_agents():
        if own := [each for each in recent if each.run.agent == agent]:
            for check in (_end_reasons, _arguments, _process_files, _histories):
                yield from check(client_for(agent), own)


def _end_reasons(client: Client, recent: Sequence[Conversation]) -> Iterator[Finding]:
    unknown = sorted({each.run.reason for each in recent if each.run.outcome == "unknown"})
    if unknown:
        message = f"{client.agent} gave unknown end reasons, counted as crashes: {unknown}."
        yield Finding("internals", "warning", message, f"{_UPGRADE} `cly forget` drops a session.")
    elif any(each.run.ended for each in recent):
        yield Finding("internals", "ok", f"{client.agent}: every end reason is a known one.")


def _arguments(client: Client, recent: Sequence[Conversation]) -> Iterator[Finding]:
    hooked = [each for each in recent if each.run.source == "hook"]
    fix = f"Start it as `cly {client.agent}`, which records them itself."
    if hooked and not hooked[0].run.flags_known:
        message = f"The hook could not find {client.agent}'s process, so its flags are lost."
        yield Finding("internals", "warning", message, fix)
    elif hooked:
        yield Finding("internals", "ok", f"{client.agent}: the hook finds the process and flags.")
    if recent[0].is_hosted:
        message = f"{client.agent} ran behind its shared daemon, which hides each window's flags."
        yield Finding("internals", "warning", message, fix)


def _process_files(client: Client, recent: Sequence[Conversation]) -> Iterator[Finding]:
    """Check that running clients name their conversations in the files that cly reads."""
    live = [each.run for each in recent if each.status == "live" and not each.is_hosted]
    if not live or not can(client.agent, "names-session"):
        return
    answers = [client.held(own_processes(client, run.identity), run.store) for run in live]
    if any(held.session_id or held.unused for held in answers):
        yield Finding("internals", "ok", f"{client.agent}: running clients name their session.")
    else:
        message = f"No running {client.agent} names its session, so only hooks can register one."
        yield Finding("internals", "warning", message, _UPGRADE)


def _histories(client: Client, recent: Sequence[Conversation]) -> Iterator[Finding]:
    written = [each for each in recent if os.path.isfile(each.run.transcript)][:_SAMPLE]
    if not written:
        return
    store = written[0].run.store
    paths = client.histories(store, {each.session_id for each in written})
    if not paths:
        message = f"{client.agent} wrote {written[0].run.transcript}, where cly does not look."
        yield Finding("internals", "warning", message, _UPGRADE)
        return
    redactor = Redactor.configured()
    if any(read_preview(client.agent, *item, redactor).title for item in paths.items()):
        yield Finding("internals", "ok", f"{client.agent}: histories and titles can be read.")
    elif len(paths) == _SAMPLE:  # Fewer may all be sessions in which nothing was said.
        message = f"cly finds no title or prompt in {client.agent}'s latest histories."
        yield Finding("internals", "warning", message, _UPGRADE)
