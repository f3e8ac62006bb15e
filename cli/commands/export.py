"""`cly export`."""

import io
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.interaction import progress_bar
from cly.cli.output import Reply, wants_json, warn
from cly.cli.refresh import refresh
from cly.cli.text import count
from cly.store.errors import UsageError
from cly.store.filters import Filter
from cly.store.library import Library


class ExportFormat(StrEnum):
    md = "md"
    json = "json"
    html = "html"


_FORMS_BY_ENDING = {
    ".json": ExportFormat.json,
    ".html": ExportFormat.html,
    ".htm": ExportFormat.html,
}


def export(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The sessions to export.")
    ] = None,
    form: Annotated[
        ExportFormat | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="By default what --output ends in, else md; with --all, html.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, instead of stdout. With --all a folder, by default cly-site.",
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Write a static site of every session.")
    ] = False,
    tools: Annotated[
        bool | None,
        typer.Option("--tools/--no-tools", help="Tool calls and subagents; by default in html."),
    ] = None,
    images: Annotated[
        bool | None,
        typer.Option(
            "--images/--no-images",
            help="Pasted images, which cannot be redacted; by default in html and in md files.",
        ),
    ] = None,
    agent: options.Agents = None,
    branch: options.Branch = None,
    directory: options.Directory = None,
    since: options.Since = None,
    tag: options.Tags = None,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Write conversations as Markdown, JSON or self-contained HTML, redacted.

    \b
    cly export 71e9 -o pool-timeout.html
    cly export --all --dir . -o site
    """
    from cly.cli.refresh import indexed
    from cly.publish.export import writing
    from cly.publish.export.material import Contents

    which = options.session_filter(agent, branch, directory, since, tag)
    if bool(names) == everything or (names and which != Filter()):
        hint = "Filters such as --agent go with --all."
        raise UsageError("Name sessions, or pass --all, but not both.", hint=hint)
    if everything and str(output) == "-":
        raise UsageError("--all writes several files.", hint="Name a folder with --output.")
    ending = output.suffix.lower() if output else ""
    form = form or (
        ExportFormat.html if everything else _FORMS_BY_ENDING.get(ending, ExportFormat.md)
    )
    tools = form is ExportFormat.html if tools is None else tools
    if images is None:
        is_file = everything or str(output or "-") != "-"
        images = form is ExportFormat.html or (form is ExportFormat.md and is_file)
    contents, embedded = Contents(tools, images), Counter[str]()
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        if everything:
            entries, output = library.sessions(which), output or Path("cly-site")
            # All at once, indexing uses every core.
            indexing = indexed(library) if any(contents) and which == Filter() else nullcontext()
            with indexing, progress_bar("Exporting") as progress:
                writing.write_site(library, entries, output, form, contents, embedded, progress)
            _warn_of(embedded)
        else:
            entries = list({e.folder: e for e in map(library.find, names or ())}.values())
    payload = {"format": form, "sessions": [entry.name for entry in entries]}
    if not everything:
        pieces = _then_warn(writing.document(library, entries, form, contents, embedded), embedded)
        if not output or str(output) == "-":
            content = b"".join(pieces).decode() if wants_json() else None
            return Reply(payload | {"content": content, "images": embedded.total()}, _lines(pieces))
        writing.write_file(output, pieces)
    assert output
    done = f"Exported {count(len(entries), 'session')} to {output}."
    return Reply(payload | {"path": output.absolute(), "images": embedded.total()}, [done])


def _then_warn(pieces: Iterable[bytes], images: Counter[str]) -> Iterator[bytes]:
    yield from pieces
    _warn_of(images)


def _warn_of(images: Counter[str]) -> None:
    if images:
        names = ", ".join([*images][:3]) + " and others" * (len(images) > 3)
        warn(
            f"The export holds {count(images.total(), 'pasted image')}, from {names}. Images "
            "cannot be redacted, so look at them before you share it, or pass --no-images."
        )


def _lines(pieces: Iterable[bytes]) -> Iterator[str]:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # As the document says, whatever the locale.
    held = b""
    for piece in pieces:
        ended, newline, held = (held + piece).rpartition(b"\n")
        if newline:
            yield ended.decode()
    if held:
        yield held.decode()
