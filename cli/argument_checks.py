"""Look over a command line for what parses, and yet is not what its author meant."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from cly.cli.output import warn
from cly.store.errors import UsageError

_TAKE_EMPTY_VALUES = ("cly profile set", "cly run")
_AGENTS_WORDS = ("WORD", "WORDS")  # The metavars of values that are an agent's flags.
_given: set[str] = set()  # The options on the command line that was parsed last.


class CheckedCommand(TyperCommand):
    """This command notices the empty or missing value that an unset shell variable leaves."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, list(args))
        options = [each for each in self.get_params(ctx) if isinstance(each, TyperOption)]
        spellings = {name for each in options for name in each.opts + each.secondary_opts}
        typed = {word for word in args if word.partition("=")[0] in spellings}
        for parameter, times in Counter(order).items():
            name = _name_of(parameter)
            texts = list(_texts(values.get(parameter.name or "")))
            if isinstance(parameter, TyperOption):
                if parameter.metavar not in _AGENTS_WORDS and (taken := typed.intersection(texts)):
                    raise _lacks_value(name, taken.pop())
                can_differ = parameter.secondary_opts or not parameter.is_flag
                if times > 1 and can_differ and not parameter.multiple:
                    warn(f"{name} is given more than once; only the last counts.")
            if ctx.command_path not in _TAKE_EMPTY_VALUES and not all(map(str.strip, texts)):
                warn(f"{name} is empty. Is a shell variable unset?")
        _given.clear()
        _given.update(map(_name_of, order))
        return rest


def no_effect(*options: str, where: str) -> None:
    """Warn of those that the command line holds. Scripts pass them, so they are not refused."""
    for option in options:
        if option in _given:
            warn(f"{option} has no effect {where}.")


def _name_of(parameter: object) -> str:
    if isinstance(parameter, TyperOption):
        return "/".join([parameter.opts[0], *parameter.secondary_opts])
    assert isinstance(parameter, TyperArgument)
    return (parameter.metavar or parameter.opts[0].upper()).strip("[].")


def _texts(value: object) -> Iterator[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return (each for each in values if isinstance(each, str))


def _lacks_value(option: str, taken: str) -> UsageError:
    hint = f"Is a shell variable unset? If that is the value, write {option}={taken}."
    return UsageError(f"{option} needs a value, and {taken} follows it.", hint=hint)
