"""Which of a run's flags the registry and a snapshot record."""

from collections.abc import Sequence

from cly.restore.agents.flags import Option, Role, flag_names, flag_words

NAMED_ONLY = (Role.UNKNOWN, Role.SECRET)
PORTABLE = (Role.REPLAY, Role.DIRECTORY, Role.TRUSTED, Role.BYPASS)
RECORDED = (*PORTABLE, Role.TEXT)


def recorded(options: Sequence[Option]) -> tuple[list[str], list[str]]:
    """Return the flags that the run registry keeps, and the names of those that it cannot keep."""
    return (
        flag_words(option for option in options if option.role in RECORDED),
        flag_names(option for option in options if option.role in NAMED_ONLY),
    )
