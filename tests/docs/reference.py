"""Writes docs/commands.md from each command's help: `.venv/bin/python -m tests.docs.reference`."""

from functools import cache

import typer

from cly.cli.parsing import build
from cly.cli.table import COMMANDS, GROUPS
from tests.rig.programs import ROOT

PAGE = ROOT / "docs/commands.md"
_HEAD = """\
# Commands

<!-- Generated from the commands' help: .venv/bin/python -m tests.docs.reference -->

Every command takes `--help` and [`--json`](scripting.md). `cly --version` prints the version.
A session is named by any unique start of its id, or by `AGENT:ID`.
"""


@cache
def context_of(name):
    """The command as the real command line builds it, in `.command`."""
    command, context = typer.main.get_command(build([name])), None
    for word in ["cly", *name.split()]:
        command = command.commands[word] if context else command
        context = command.context_class(command, info_name=word, parent=context)
    return context


def help_of(name):
    """Its paragraphs, and the lines of its example."""
    about, _, example = context_of(name).command.help.partition("\b\n")
    return [" ".join(text.split()) for text in about.strip().split("\n\n")], example.splitlines()


def render():
    index = [f"[{name}](#cly-{name.replace(' ', '-')})" for name in COMMANDS]
    return "\n".join([_HEAD, " · ".join(index) + "\n", *map(_section, COMMANDS)])


def _section(name):
    context = context_of(name)
    paragraphs, example = help_of(name)
    group, _, word = name.rpartition(" ")
    if group and GROUPS[group][1] == word:
        paragraphs[0] += f" `cly {group}` alone does this."
    records = filter(None, (param.get_help_record(context) for param in context.command.params))
    rows = [f"| `{_cell(flags)}` | {_cell(meaning)} |" for flags, meaning in records]
    table = ["| Argument | Meaning |", "|---|---|", *rows, ""] if rows else []
    about = "\n\n".join(paragraphs)
    return "\n".join([f"## cly {name}", "", about, "", "```sh", *example, "```", "", *table])


def _cell(text):
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
