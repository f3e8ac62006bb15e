"""Carry out `cly serve` and `cly mcp`."""

from typing import Annotated

import typer

from cly.cli import options, output
from cly.cli.output import Reply
from cly.cli.refresh import refresh
from cly.store.library import Library


def serve(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="By default 7419, or else a free one."),
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Browse the archive on a read-only local site, until Ctrl-C.

    \b
    cly serve --open
    """
    from cly.cli.app import explain

    with Library.open() as library:
        refresh(library, skip=no_refresh)
        is_empty = not library.sessions(limit=1)

    from cly.publish.viewer.server import Server
    from cly.restore.recovery.continuing import continuing_command

    server = Server(port)
    output.finish("serve", Reply({"url": server.url, "port": server.port}, [server.url]))
    if is_empty:
        output.tell("Nothing is archived yet; `cly document sources` shows where cly looks.")
    output.tell("Serving the archive at that address. Stop with Ctrl-C.")
    if open_browser:
        server.open_browser()
    server.run(explain, continuing_command)
    return Reply(silent=True)


def mcp(
    directory: Annotated[
        str | None,
        typer.Option(
            "--project",
            "--dir",
            metavar="PATH",
            help="Show only sessions in or below this folder and its worktrees.",
        ),
    ] = None,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Let an agent search and read the archive: an MCP server on stdin and stdout.

    \b
    claude mcp add --scope user cly -- cly mcp
    claude mcp add cly -- cly mcp --project .
    """
    from cly.cli.app import explain
    from cly.publish.recall.server import build_server
    from cly.restore.runs.caller import calling_session

    server = build_server(
        directory, explain, calling_session=calling_session, refresh=not no_refresh
    )
    server.run("stdio")
    return Reply(silent=True)
