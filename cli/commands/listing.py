"""Carry out `cly list`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.argument_checks import no_effect
from cly.cli.output import Reply, wants_json
from cly.cli.refresh import refresh
from cly.cli.sessions import describe, hashtags
from cly.cli.text import Line, Span, Styled, local_time, one_line, short_path, table
from cly.store.model import Entry
from cly.store.projects.scope import here
from cly.store.shares.libraries import Libraries

if TYPE_CHECKING:
    from cly.ingest.attribution.commits import Match

_SCREENFUL = 40


def list_sessions(
    everything: Annotated[
        bool, typer.Option("--all", help="Every session; with --remote, every branch.")
    ] = False,
    agent: options.Agents = None,
    branch: options.Branch = None,
    directory: options.Directory = None,
    since: options.Since = None,
    tag: options.Tags = None,
    owner: options.Owner = None,
    file: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            callback=options.not_empty,
            help="Only sessions that edited this file, also under an earlier name.",
        ),
    ] = None,
    commit: Annotated[
        str | None,
        typer.Option(
            metavar="REV",
            callback=options.not_empty,
            help="The sessions behind a commit or a range of commits, the best match first.",
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=0, metavar="N", help="At most N.")] = None,
    no_refresh: options.NoRefresh = False,
    remote: Annotated[bool, typer.Option("--remote", help="List saved bundles instead.")] = False,
    store: Annotated[
        str | None, typer.Option(metavar="URL", help="The bundle store; implies --remote.")
    ] = None,
) -> Reply:
    """List this repository's sessions, or all of them outside a repository.

    \b
    cly list --branch fix/login
    cly list --all --agent codex --since 2w
    cly list --file src/pool.py --owner others
    cly list --commit main..feature
    """
    which = options.session_filter(agent, branch, directory, since, tag, owner)
    if remote or store is not None:
        from cly.cli.commands.bundles import list_remote

        no_effect("--file", "--commit", where="on a store, whose index has no tool calls")
        no_effect("--tag", "--owner", where="on a store, whose bundles have no tags or owners")
        return list_remote(store, which, limit, every_branch=everything)
    scoped = None if everything or directory or file or commit else here(which)
    which = scoped or which
    if limit is None and not everything and not wants_json():
        limit = _SCREENFUL
    with Libraries.open() as libraries:
        refresh(libraries.mine, skip=no_refresh)
        if file or commit:
            from cly.cli.indexing import all_indexed
            from cly.ingest.activity.paths import file_query
            from cly.ingest.attribution.selection import select_in_all

            with all_indexed(libraries.holding(which)) as activities:
                query = file_query(file, Path.cwd()) if file else None
                which, matches = select_in_all(activities, which, query, commit, Path.cwd())
            if matches is not None:
                return _matched(libraries, matches[:limit], len(matches))
        entries = libraries.sessions(which, limit)
        total = libraries.count(which) if len(entries) == limit else len(entries)
        names = [] if wants_json() else libraries.short_names(entries)
    payload = {"sessions": [describe(entry) for entry in entries], "total": total}
    return Reply(payload, _text(entries, names, total, is_scoped=bool(scoped)))


def _matched(libraries: Libraries, matches: list["Match"], total: int) -> Reply:
    names = libraries.short_names(match.entry for match in matches)
    sessions = [
        describe(match.entry)
        | {"match": {"by": match.how, "lines": match.lines, "share": round(match.share, 3)}}
        for match in matches
    ]
    rows: list[list[Span]] = [
        [
            Styled(name, "cyan"),
            match.entry.session.agent,
            local_time(match.entry.session.updated),
            ", ".join(match.how),
            f"{match.share:.0%}" if match.lines else "-",
            _title(match.entry),
        ]
        for match, name in zip(matches, names, strict=True)
    ]
    text = [*table(["id", "agent", "updated", "matched by", "lines", "title"], rows)]
    if total > len(matches):
        text.append(Styled(f"…and {total - len(matches):,} more; use --limit or --all.", "dim"))
    return Reply({"sessions": sessions, "total": total}, text if total else ["No sessions."])


def _title(entry: Entry) -> str:
    return " ".join([one_line(entry.session.title, 60), *hashtags(entry)])


def _text(entries: list[Entry], names: list[str], total: int, *, is_scoped: bool) -> Iterator[Line]:
    if not total:
        yield (
            "No sessions here. `cly list --all` looks everywhere." if is_scoped else "No sessions."
        )
        return
    rows: list[list[Span]] = [
        [
            Styled(name, "cyan"),
            entry.session.agent,
            local_time(entry.session.updated),
            str(entry.session.message_count),
            one_line(
                entry.session.branch or "-" if is_scoped else short_path(entry.session.directory),
                32,
            ),
            _title(entry),
        ]
        for entry, name in zip(entries, names, strict=True)
    ]
    place = "branch" if is_scoped else "directory"
    yield from table(["id", "agent", "updated", "msgs", place, "title"], rows)
    if total > len(entries):
        yield Styled(f"…and {total - len(entries):,} older; use --limit or --all.", "dim")
