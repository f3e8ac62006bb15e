"""Define the contract for running an agent as a model that only reads its prompt and answers."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import NamedTuple, Protocol

from cly.ingest.agents.catalog import CATALOG, agents_that_can, can
from cly.store.errors import UsageError


class Flag(NamedTuple):
    """This is one standing flag of a profile."""

    name: str  # its main spelling
    values: Sequence[str]


def words_of(flags: Sequence[Flag]) -> list[str]:
    return [word for flag in flags for word in (flag.name, *flag.values)]


class Profile(NamedTuple):
    kind: str
    executable: str
    flags: Sequence[Flag]
    env: Mapping[str, str]
    store: str


class Reviewer(Protocol):
    def keeps(self, flag: Flag) -> bool:
        """Tell whether the flag only chooses a provider, an account or a model.

        All others are left out, so a bypass flag that is invented tomorrow is left out too.
        """

    def arguments(self, kept: Sequence[Flag], store: str) -> list[str]:
        """Return the arguments for a review.

        They make the agent read a prompt from stdin, print the answer alone, and keep no history.
        """


def reviewer_for(kind: str) -> Reviewer:
    if not can(kind, "review"):
        able = " or ".join(agents_that_can("review"))
        raise UsageError(
            f"A profile of the kind {kind!r} cannot review.",
            hint=f"Use a profile for {able}, or leave --profile out.",
            code="profile-unsupported",
        )
    reviewer: Reviewer = import_module(f"cly.ingest.agents.{CATALOG[kind].folder}.review").REVIEWER
    return reviewer
