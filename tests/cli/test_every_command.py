"""What holds for each command: help with an example, one JSON document, and completion."""

import json
import re

import pytest

from cly.cli.app import run
from cly.cli.table import ALIKE, COMMANDS, GROUPS, NAMES
from tests.docs.reference import context_of, help_of


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_explains_each_option(name, capsys):
    assert run([*name.split(), "--help"]) == 0
    shown = capsys.readouterr().out
    _, example = help_of(name)
    group, _, word = name.rpartition(" ")
    shortest = group if group and GROUPS[group][1] == word else name
    assert any(f"cly {shortest}" in line for line in example)
    assert all(line in shown for line in example)
    options = [each for each in context_of(name).command.params if each.opts[0].startswith("-")]
    assert not [option.opts for option in options if not (option.help or option.hidden)]


@pytest.mark.parametrize("name", COMMANDS)
def test_usage_error_is_one_document(name, capsys):
    assert run([*name.split(), "--no-such-option", "--json"]) == 2
    out, err = capsys.readouterr()
    document = json.loads(out)
    assert "--no-such-option" in document.pop("error")
    hint = f"See `cly {name} --help`."
    assert document == {"schema": 1, "ok": False, "command": name, "code": "usage", "hint": hint}
    assert err == ""


def test_top_help_names_every_command_in_a_section_with_the_everyday_ones_first(home):
    listed = home.cly("--help").out.partition("Every day:")[2]
    names = re.findall(r"(?m)^  (\S+)  ", listed)
    assert sorted(names) == sorted(NAMES)
    assert "search" in names[:3]
    assert "Other:" not in listed, "Give the new command a place in SECTIONS."


@pytest.mark.parametrize("name", [name for names in ALIKE for name in names])
def test_help_tells_apart_commands_that_sound_alike(name, capsys):
    run([name, "--help"])
    assert f"`{name}`" in capsys.readouterr().out.partition("Which is which")[2]


@pytest.mark.slow
def test_bash_completes(home):
    """The script that cly prints is loaded into bash, and called the way that Tab calls it."""
    script = """
        eval "$(cly --show-completion)"
        function=$(complete -p cly | sed -E 's/.*-F ([^ ]+).*/\\1/')
        tab() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); $function cly; echo "${COMPREPLY[*]}"; }
        tab cly sn
        tab cly snapshot auto e
        tab cly search --br
    """
    done = home.run("bash", "-c", script)
    assert done.out.splitlines() == ["snapshot", "enable", "--branch"], done.err
