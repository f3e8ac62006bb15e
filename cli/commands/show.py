"""Carry out `cly show`."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, cast

import msgspec
import typer

from cly.cli import options
from cly.cli.argument_checks import no_effect
from cly.cli.markdown import styled_lines
from cly.cli.output import Reply
from cly.cli.refresh import refresh
from cly.cli.sessions import describe, hashtags
from cly.cli.text import Line, Styled, local_time, short_path
from cly.store.errors import ClyError, UsageError
from cly.store.library import Library
from cly.store.model import Entry, Message, NativeFile
from cly.store.shares.libraries import Libraries


def show(
    name: Annotated[
        str,
        typer.Argument(metavar="ID|REF", help="The start of a session's id, or a bundle's ref."),
    ],
    at: Annotated[
        str | None, typer.Option(metavar="COMMIT", help="As it was in a commit from `cly log`.")
    ] = None,
    native: Annotated[bool, typer.Option("--native", help="The agent's own records.")] = False,
    tools: Annotated[bool, typer.Option("--tools", help="Also show each tool call.")] = False,
    start: Annotated[
        int, typer.Option("--from", min=0, metavar="N", help="Start at message N; the first is 0.")
    ] = 0,
    store: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Read the bundle REF there, without restoring it."),
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="FILE", help="The key that opens an encrypted bundle.")
    ] = None,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Read one conversation, with a line for each file that it edited and each commit.

    \b
    cly show 71e9
    cly show 71e9 --from 2 --tools
    cly show 71e9 --at HEAD~3 --native
    cly show 10482276de74 --store s3://my-bucket/sessions
    """
    if native:
        no_effect("--tools", "--from", where="with --native")
    if store is not None or key is not None:
        no_effect("--at", where="on a bundle")
        return _bundle(name, store, key, start, native=native, tools=tools)
    with Libraries.open() as libraries:
        refresh(libraries.mine, skip=no_refresh)
        entry = libraries.find(name)
        library = libraries.of(entry)
        if at is not None:
            from cly.store.tree.history import entry_at

            entry = entry_at(library, entry, at)
    return _session(library, entry, start, native=native, tools=tools)


def _bundle(
    name: str, store: str | None, key: str | None, start: int, *, native: bool, tools: bool
) -> Reply:
    """Show a bundle's sessions in turn. In JSON, the first is where one of the library's is."""
    from cly.restore.transplant.reading import open_bundle

    bundle = open_bundle(name, store, key)
    first, *others = (
        _session(bundle.library, entry, 0 if number else start, native=native, tools=tools)
        for number, entry in enumerate(bundle.entries)
    )
    more = {"ref": bundle.ref, "store": bundle.store, "others": (each.payload for each in others)}
    text = chain(first.text, *(chain([""], each.text) for each in others))
    return Reply({**cast(dict[str, object], first.payload), **more}, text, paged=True)


def _session(library: Library, entry: Entry, start: int, *, native: bool, tools: bool) -> Reply:
    if native:
        return _native(library, entry)
    if start and start >= entry.session.message_count:
        last = max(0, entry.session.message_count - 1)
        raise UsageError(
            f"{entry.name} has no message {start}.", hint=f"--from goes from 0 to {last}."
        )
    messages = _with_calls(library, entry, start) if tools else _messages(library, entry, start)
    session = describe(entry) | {"path": _source_path(entry), "messages": messages}
    return Reply({"session": session}, _text(library, entry, start, tools=tools), paged=True)


def _source_path(entry: Entry) -> str | None:
    """Return the transcript or diary, relative to the store that it was read from."""
    parsed = [file for file in entry.session.native if file.parsed]
    own = [file for file in parsed if entry.session.session_id in (file.path or "")]
    named = [file for file in own if entry.session.session_id in str(file.path).rpartition("/")[2]]
    return max(named or own or parsed, key=lambda file: file.size).path if parsed else None


def _messages(library: Library, entry: Entry, start: int) -> Iterator[Message]:
    with library:
        yield from islice(library.messages(entry), start, None)


def _with_calls(library: Library, entry: Entry, start: int) -> Iterator[dict[str, object]]:
    from cly.cli.transcript import steps
    from cly.ingest.activity.calls import describe_call

    for step in steps(library, entry, start, tools=True):
        calls = [describe_call(*call) for call in step.calls]
        yield msgspec.to_builtins(step.message) | {"calls": calls}


def _text(library: Library, entry: Entry, start: int, *, tools: bool) -> Iterator[Line]:
    from cly.cli.transcript import activity_lines, steps

    session = entry.session
    facts = [
        entry.name,
        short_path(session.directory) if session.directory else _source_path(entry),
        session.branch,
    ]
    yield Styled(session.title or session.session_id, "bold")
    yield Styled(" · ".join(filter(None, [*facts, session.model, *hashtags(entry)])), "dim")
    for step in steps(library, entry, start, tools=tools):
        message = step.message
        role = Styled(message.role.title(), "green" if message.role == "user" else "cyan")
        when = Styled(f"  {local_time(message.time)}" if message.time else "", "dim")
        flag = Styled("  quarantined: may be a prompt injection" * message.quarantine, "red")
        yield ""
        yield [role, when, flag]
        yield from styled_lines(message.content)
        yield from activity_lines(step, session)


def _native(library: Library, entry: Entry) -> Reply:
    files = entry.session.native
    if not files:
        raise ClyError(
            f"{entry.name} has no native copy: it was imported, or captured with --prose-only.",
            hint="Leave out --native to read its prose.",
            code="no-native-copy",
        )

    def pages(file: NativeFile) -> Iterator[str]:
        with library:
            for page in library.native(entry, file.name):
                yield page.decode(errors="replace")

    def text() -> Iterator[Line]:
        for file in files:
            if len(files) > 1:
                yield Styled(f"==> {file.name} <==", "bold")
            yield from (page.removesuffix("\n") for page in pages(file))

    described = ({"name": f.name, "path": f.path, "size": f.size, "pages": pages(f)} for f in files)
    return Reply({"session": describe(entry), "native": described}, text(), paged=True)
