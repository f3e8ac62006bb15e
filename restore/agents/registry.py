"""Tell which clients cly knows, and which of them a command line runs."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from cly.ingest.agents.catalog import CATALOG, agents_that_can
from cly.restore.agents.client import Client
from cly.store.system.processes import program_name

AGENTS = agents_that_can("launch")

_INTERPRETERS = ("node", "nodejs", "bun", "deno", "python", "sh", "bash", "dash", "zsh")


class OtherClient(Client):
    """This is any other program. Its runs are tracked, and cannot be resumed."""

    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.programs = (agent,)


@cache
def client_for(agent: str) -> Client:
    if agent not in AGENTS:
        return OtherClient(agent)
    folder = CATALOG[agent].folder
    client: Client = import_module(f"cly.restore.agents.{folder}.client").CLIENT
    return client


def client_arguments(client: Client, argv: Sequence[str]) -> list[str] | None:
    """Return the arguments after the program, if this command line runs the client."""
    start = _program_index(argv)
    if start >= len(argv):
        return None
    path = argv[start].replace("\\", "/")
    if program_name(path) in client.programs or any(part in path for part in client.packages):
        return list(argv[start + 1 :])
    return None


def recognise(argv: Sequence[str]) -> tuple[Client, list[str]] | None:
    """Return the client that a command line runs, and its arguments."""
    start = _program_index(argv)
    program = argv[start].lower() if start < len(argv) else ""
    for agent in AGENTS:
        # Every program and package has its agent's name in it, so most clients stay unimported.
        if agent in program:
            arguments = client_arguments(client_for(agent), argv)
            if arguments is not None:
                return client_for(agent), arguments
    return None


def _program_index(argv: Sequence[str]) -> int:
    """Return the position of the program, past an interpreter and its options."""
    if not argv or program_name(argv[0]).rstrip("0123456789.") not in _INTERPRETERS:
        return 0
    for index, word in enumerate(argv[1:], 1):
        if not word.startswith("-"):
            return index
        if not word.startswith("--") and word.endswith(("c", "e")):  # The script is a text.
            break
    return len(argv)
