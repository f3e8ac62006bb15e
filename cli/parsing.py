"""Parse a command's arguments with typer, and cal the command."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from cly.cli.argument_checks import CheckedCommand
from cly.cli.output import Reply, warn
from cly.cli.table import ALIKE, COMMANDS, GROUPS, NAMES, SECTIONS
from cly.store.errors import UsageError

_ABOUT = """One git-backed archive for your conversations with coding agents.

\b
cly setup                 archive every agent's conversations from now on, and back them up
cly status                see whether your history is safe
cly search pool timeout   find one
cly show 71e9             read it
cly resume 71e9           continue it, even after the agent deleted it
cly claude --model opus   start an agent, so that a snapshot can bring it back
"""
_JSON_NOTE = "With --json, the output is one JSON document."
_INTERRUPTED = 130  # What typer returns after Ctrl-C.


class _SectionedGroup(TyperGroup):
    """The root command lists the others in its help by what people want to do."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left, width = dict(self.commands), max(map(len, self.commands))
        sections = {title: names.split() for title, names in SECTIONS.items()}
        for title, names in (sections | {"Other": list(left)}).items():
            commands = {name: left.pop(name) for name in names if name in left}
            if rows := [(k.ljust(width), v.get_short_help_str(200)) for k, v in commands.items()]:
                with formatter.section(title):
                    formatter.write_dl(rows)


def parse_and_call(name: str, rest: list[str]) -> Reply:
    needed = [words for words in COMMANDS if not name or f"{words} ".startswith(f"{name} ")]
    if not needed:
        raise _unknown_command(name)
    command = typer.main.get_command(build(needed))
    try:
        result = command.main([*name.split(), *rest], "cly", standalone_mode=False)
    except typer.TyperException as error:
        hint = f"See `{' '.join(['cly', *name.split(), '--help'])}`."
        raise UsageError(error.format_message(), hint=hint) from None
    except typer.Abort:
        raise KeyboardInterrupt from None
    if result == _INTERRUPTED:
        raise KeyboardInterrupt
    return result if isinstance(result, Reply) else Reply(exit_status=result or 0, silent=True)


def build(names: Iterable[str]) -> typer.Typer:
    """Return a typer application that holds the named commands."""
    root = typer.Typer(
        cls=_SectionedGroup,
        help=_ABOUT,
        epilog=_JSON_NOTE,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    root.callback()(_root_options)
    groups = {"": root}
    for name in names:
        *path, word = name.split()
        for depth in range(1, len(path) + 1):
            group = " ".join(path[:depth])
            if group not in groups:
                groups[group] = typer.Typer(help=GROUPS[group][0], rich_markup_mode=None)
                groups[" ".join(path[: depth - 1])].add_typer(groups[group], name=path[depth - 1])
        module, _, function = COMMANDS[name].partition(":")
        callback = getattr(import_module(f"cly.cli.commands.{module}"), function)
        summary = " ".join(callback.__doc__.partition("\n\n")[0].split())
        add = groups[" ".join(path)].command
        epilog = "\n\n".join([*(line for of, line in ALIKE.items() if name in of), _JSON_NOTE])
        add(word, cls=CheckedCommand, short_help=summary, epilog=epilog)(callback)
    return root


def _root_options(
    version: bool = typer.Option(False, "--version", help="Print the version."),
) -> None:
    if version:
        warn("--version has no effect before a command.")


def _unknown_command(name: str) -> UsageError:
    from difflib import get_close_matches

    close = get_close_matches(name, [*NAMES, *COMMANDS], n=1)
    hint = f"Did you mean `cly {close[0]}`?" if close else "See `cly --help`."
    return UsageError(f"There is no command {name!r}.", hint=hint, code="unknown-command")
