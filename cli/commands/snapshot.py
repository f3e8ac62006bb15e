"""Carry out `snapshot save`, `status`, `list`, `bind` and `adopt`."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from cly.cli.output import Reply
from cly.cli.text import Line, Span, Styled, count, local_time, short_path, table
from cly.restore.snapshots.status import RunStatus, status_of


def save() -> Reply:
    """Save which conversations are running, in which directories and with which flags.

    \b
    cly snapshot
    """
    from cly.restore.snapshots import shelf
    from cly.store.library import Library

    records, running = status_of(register=True)
    with Library.open() as library:
        snapshot = shelf.save(library, records)
    done = f"Saved snapshot {snapshot.snapshot_id} of {count(len(running), 'running agent')}."
    payload = {"snapshot_id": snapshot.snapshot_id, "created": snapshot.created}
    return Reply({**payload, "sessions": running}, [*_running(running), done])


def status() -> Reply:
    """Show the running agents, as a snapshot would save them.

    \b
    cly snapshot status
    """
    _, running = status_of()
    return Reply({"sessions": running}, _running(running) if running else ["No agent is running."])


def list_snapshots() -> Reply:
    """List the snapshots of every machine, the newest first.

    \b
    cly snapshot list
    """
    from cly.restore.snapshots.shelf import is_from_here, read_shelf
    from cly.store.errors import ClyError
    from cly.store.library import Library

    with Library.open() as library:
        snapshots, failures = read_shelf(library)
    rows = [
        (
            one.snapshot_id
            if is_from_here(one) or not one.device
            else f"{one.device}/{one.snapshot_id}",
            local_time(one.created),
            "this one" if is_from_here(one) else one.host,
            str(len(one.sessions)),
            one.reason,
        )
        for one in snapshots
    ]
    header = ("SNAPSHOT", "SAVED", "MACHINE", "AGENTS", "KIND")
    text = table(header, rows) if rows else ["No snapshots yet. `cly snapshot` saves one."]
    causes = "\n".join(error.message for error in failures.values())
    failure = ClyError(causes, code=next(iter(failures.values())).code) if failures else None
    return Reply({"snapshots": snapshots, "damaged": list(failures)}, text, failure)


def bind(
    run_id: Annotated[str, typer.Argument(help="From `cly snapshot status`.")],
    session_id: Annotated[str, typer.Argument(help="The agent's own id of the conversation.")],
) -> Reply:
    """Say which conversation a running agent holds, where cly cannot tell.

    \b
    cly snapshot bind 5c1f09ab 019a3f52-7be0-7c31-a2d4-0e6f1c9b8a77
    """
    from cly.restore.runs import binding

    run = binding.bind(run_id, session_id)
    payload = {"run_id": run.run_id, "agent": run.agent, "session_id": run.session_id}
    return Reply(payload, [f"Run {run.run_id} holds {run.agent} {run.session_id}."])


def adopt(
    pid: Annotated[int, typer.Argument(help="The agent's process.", max=2**31 - 1)],
    session_id: Annotated[str, typer.Option(metavar="ID", help="The conversation in it.")],
    profile: Annotated[str, typer.Option(metavar="NAME", help="The profile to reopen it.")] = "",
    kind: Annotated[str, typer.Option(metavar="AGENT", help="Which agent it is.")] = "",
    directory: Annotated[str, typer.Option(metavar="DIR", help="Default: the process's.")] = "",
    bypass: Annotated[bool, typer.Option("--bypass", help="It bypasses permissions.")] = False,
    resume_arg: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="One word of its flags, in place of the process's own."),
    ] = None,
) -> Reply:
    """Track an agent that cly did not launch and does not find.

    \b
    cly snapshot adopt 12345 --profile codex --session-id 019a3f52-7be0-7c31-a2d4-0e6f1c9b8a77
    cly snapshot adopt 12345 --session-id ID --resume-arg=--model --resume-arg=opus
    """
    from cly.restore.runs import binding

    run = binding.adopt(
        pid,
        session_id,
        profile=profile,
        kind=kind,
        directory=directory,
        bypass=bypass,
        resume_arguments=resume_arg or (),
    )
    payload = {"run_id": run.run_id, "agent": run.agent, "session_id": run.session_id}
    return Reply(payload, [f"Adopted process {run.identity.pid} as run {run.run_id}."])


def _running(running: Sequence[RunStatus]) -> Iterator[Line]:
    rows = [
        (
            one.run_id,
            str(one.pid),
            one.profile or one.agent,
            _session(one),
            short_path(one.directory),
            _flags(one),
        )
        for one in running
    ]
    if rows:
        yield from table(("RUN", "PID", "PROFILE", "SESSION", "DIRECTORY", "FLAGS"), rows)
    for one in running:
        if one.problem:
            yield [Styled(f"{one.run_id} cannot be restored: ", "yellow"), one.problem]
        if one.candidates:
            yield Styled(f"  Written there since it began: {', '.join(one.candidates)}", "dim")


def _session(one: RunStatus) -> Span:
    return Styled("(new)", "dim") if one.fresh else one.session_id or Styled("unknown", "yellow")


def _flags(one: RunStatus) -> Span:
    if one.resume_options.permissions == "unknown":
        return Styled("unknown", "yellow")
    words = shlex.join(one.resume_options.args)
    return Styled(words, "red") if one.bypass else words
