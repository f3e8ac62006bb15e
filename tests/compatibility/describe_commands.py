"""Print every command's arguments and options as JSON. Any version's Python can run this."""

import json

import typer

from cly.cli.parsing import build
from cly.cli.table import COMMANDS, GROUPS


def describe(name):
    command = typer.main.get_command(build([name]))
    for word in name.split():
        command = command.commands[word]
    facts, position = {}, 0
    for each in command.params:
        spellings = [*each.opts, *each.secondary_opts]
        if each.param_type_name == "argument":
            spellings, position = [f"argument {position}"], position + 1
        for spelling in spellings:
            facts[spelling] = {
                "is_flag": getattr(each, "is_flag", False),
                "repeats": each.multiple or each.nargs < 0,
                "required": each.required,
                "choices": list(getattr(each.type, "choices", ())),
            }
    return facts


if __name__ == "__main__":
    defaults = {group: default for group, (_, default) in GROUPS.items()}
    print(json.dumps({"commands": {name: describe(name) for name in COMMANDS}, "groups": defaults}))
