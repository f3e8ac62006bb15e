"""Build the line that a person types to start an agent in a directory and on a store."""

import os
import shlex
from collections.abc import Mapping, Sequence

from cly.restore.agents.registry import client_for
from cly.restore.transplant.restoring import Outcome


def resume_line(outcome: Outcome) -> str:
    """Return the line that resumes a session. Of a bundle's content it holds only the id."""
    arguments = client_for(outcome.agent).resume_arguments(outcome.session_id, []) or []
    return start_line(outcome.agent, arguments, outcome.directory, outcome.store)


def start_line(agent: str, arguments: Sequence[str], directory: str, store: str = "") -> str:
    client = client_for(agent)
    is_usual = not store or store == client.store(os.environ)
    variables = {} if is_usual else client.store_environment(store)
    line = command_line([client.programs[0], *arguments], variables)
    if os.name == "nt":
        return f"cd {_literal(directory)}; {line}"
    return f"cd {shlex.quote(directory)} && {line}"


def command_line(words: Sequence[str], variables: Mapping[str, str]) -> str:
    """Return a command with these variables set, as this machine's shell takes it."""
    if os.name == "nt":
        settings = "".join(
            f"$env:{name} = {_literal(value)}; " for name, value in variables.items()
        )
        return f"{settings}& {' '.join(map(_literal, words))}"
    settings = "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
    return settings + shlex.join(words)


def _literal(word: str) -> str:
    """Quote a word for PowerShell, which also takes curly quotes for quotes."""
    return "'" + "".join(letter * 2 if letter in "'‘’‚‛" else letter for letter in word) + "'"
