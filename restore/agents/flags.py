"""Declare what becomes of a client's flags on a resume, and read a command line by that table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple


class Role(Enum):
    REPLAY = "replay"  # saved in snapshots, and replayed everywhere
    DIRECTORY = "directory"  # the same, and --map-dir applies to its values
    TRUSTED = "trusted"  # loads code or grants tools: another machine's needs --keep-bypass
    BYPASS = "bypass"  # switches permission checks off
    TEXT = "text"  # free text: kept on this machine, never committed
    SECRET = "secret"  # only the flag's name is ever stored
    UNKNOWN = "unknown"  # the same, for a flag that is not in the table
    NEVER = "never"  # selects a session or acts once, so a resume does without it
    HEADLESS = "headless"  # makes the run a job or a server rather than a conversation


# Which flags the run registry and a snapshot record.
NAMED_ONLY = (Role.UNKNOWN, Role.SECRET)
PORTABLE = (Role.REPLAY, Role.DIRECTORY, Role.TRUSTED, Role.BYPASS)
RECORDED = (*PORTABLE, Role.TEXT)


class Option(NamedTuple):
    """This is one use of a flag."""

    name: str  # the flag's main spelling
    role: Role
    values: tuple[str, ...] = ()
    spelled: str = ""  # as it was typed
    attached: bool = False  # as in --name=value

    @property
    def value(self) -> str:
        return self.values[0] if self.values else ""

    @property
    def words(self) -> list[str]:
        spelled = self.spelled or self.name
        # Attached, a value that starts with a dash cannot be taken for a flag.
        if self.attached or self.value.startswith("-"):
            long = spelled if spelled.startswith("--") else self.name
            return [f"{long}={value}" for value in self.values]
        return [spelled, *self.values]


class CommandLine(NamedTuple):
    options: list[Option]
    words: list[str]  # the subcommand, its arguments and the prompt: never stored
    literal: list[str]  # what follows `--`

    def find(self, *names: str) -> Option | None:
        """Return the last use of any of these flags."""
        return next((option for option in reversed(self.options) if option.name in names), None)


class FlagTable:
    """A table of flags is declared in words such as `--model,-m=`: the spellings, then a mark.

    No mark: a switch. `=`: one value. `?`: a value if one follows. `+`: every value that follows.
    """

    def __init__(self, declared: Mapping[Role, str]) -> None:
        self.flags: dict[str, tuple[str, Role, str]] = {}
        for role, text in declared.items():
            for word in text.split():
                names = word.rstrip("=?+")
                spellings = names.split(",")
                for spelling in spellings:
                    self.flags[spelling] = (spellings[0], role, word[len(names) :])

    def first(self, role: Role) -> str | None:
        return next((name for name, its_role, _ in self.flags.values() if its_role is role), None)

    def parse(self, arguments: Sequence[str]) -> CommandLine:
        line = CommandLine([], [], [])
        pending = list(reversed(arguments))
        while pending:
            word = pending.pop()
            if word == "--":
                line.literal.extend(reversed(pending))
                break
            if not _is_flag(word):
                line.words.append(word)
                continue
            for spelled, attached in self._split(word):
                line.options.append(self._option(spelled, attached, pending))
        return line

    def _split(self, word: str) -> Iterator[tuple[str, str | None]]:
        """Yield the flags in a word such as `--name=value`, `-mvalue` or `-yd`."""
        name, equals, value = word.partition("=")
        if word.startswith("--") or name in self.flags:
            yield name, value if equals else None
            return
        for index, letter in enumerate(word[1:], 2):
            flag = self.flags.get(f"-{letter}")
            if not flag or flag[2]:
                yield f"-{letter}", word[index:] or None
                return
            yield f"-{letter}", None

    def _option(self, spelled: str, attached: str | None, pending: list[str]) -> Option:
        if spelled not in self.flags:
            return Option(spelled, Role.UNKNOWN)
        name, role, mark = self.flags[spelled]
        if attached is not None:
            return Option(name, role, (attached,), spelled, attached=True)
        values = [pending.pop()] if pending and mark == "=" else []
        while pending and (mark == "+" or (mark == "?" and not values)):
            if pending[-1].startswith("-"):
                break
            values.append(pending.pop())
        if mark == "=" and not values:
            role = Role.NEVER  # Replayed, it would swallow the word after it.
        return Option(name, role, tuple(values), spelled)


def flag_words(options: Iterable[Option]) -> list[str]:
    return [word for option in options for word in option.words]


def flag_names(options: Iterable[Option]) -> list[str]:
    return list(dict.fromkeys(option.name for option in options))


def _is_flag(word: str) -> bool:
    """Return whether a word is a flag.

    A prompt may start with a dash too, and must not be stored as a flag's name.
    """
    return bool(re.match(r"--[A-Za-z0-9][\w.-]{0,63}(=|\Z)|-[A-Za-z]", word, re.ASCII))


def recorded(options: Sequence[Option]) -> tuple[list[str], list[str]]:
    """Return the flags that the run registry keeps, and the names of those that it cannot keep."""
    return (
        flag_words(option for option in options if option.role in RECORDED),
        flag_names(option for option in options if option.role in NAMED_ONLY),
    )
