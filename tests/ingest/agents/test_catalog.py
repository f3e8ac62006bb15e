"""An agent is one row of the catalog and its own folders, and nothing else names it."""

import ast
import json
import re

import pytest

from cly.ingest.agents.catalog import CATALOG, canonical_agent
from cly.ingest.agents.registry import reader_for
from cly.ingest.background.invocation import login_environment
from cly.restore.agents.client import Client
from cly.restore.agents.registry import client_for
from cly.store.errors import SessionNotFound
from cly.store.library import Library
from tests.rig.programs import ROOT
from tests.rig.transcripts import ClaudeTranscript

LAYERS = ("store", "ingest", "restore", "publish", "cli")
MODULES = {
    "activity": "ingest/agents/{}/activity.py",
    "review": "ingest/agents/{}/review.py",
    "launch": "restore/agents/{}/client.py",
    "hooks": "restore/agents/{}/hooks.py",
    "restore": "restore/agents/{}/transplant.py",
    "mcp": "restore/agents/{}/mcp.py",
}
# Other products that share a word with an agent, and examples in texts for people.
OTHER_THINGS = (
    r"claude[._-](ai|bardo|design)|[Ss]uch as \w+( or \w+|:)|cly claude --|samples/claude"
)
EXCEPTIONS = {
    ("store/config/original_file.py", "claude"),  # The original cly's one unnamed profile.
    ("ingest/activity/prices.py", "qwen"),  # The maker of the models, not the agent.
}
each_agent = pytest.mark.parametrize("agent", CATALOG.values(), ids=CATALOG)


def code_texts(path):
    """A module's strings and imports, without its docstrings. Any other file whole."""
    if path.suffix != ".py":
        return [re.sub(r"\bcursor ?:", "", path.read_text())]
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
    imports = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return [text for text in (*strings, *imports) if isinstance(text, str)]


@pytest.mark.slow
def test_no_code_outside_its_folders_names_an_agent():
    spellings = {each for a in CATALOG.values() for each in (a.name, a.folder, *a.variables)}
    # Two names are also ordinary words, and count only alone or as a folder.
    names = "|".join(sorted(spellings - {"cursor", "pi"}))
    named = re.compile(rf"(?i:(?<![a-z0-9])({names})(?![a-z0-9]))|(^|agents\.)(cursor|pi)(\.|$)")
    own = re.compile(r"(ingest|restore)/agents/(\w+/|catalog\.py)|ingest/redaction/token")
    paths = [path for layer in LAYERS for path in (ROOT / layer).rglob("*")]
    sources = {
        path.relative_to(ROOT).as_posix(): path
        for path in paths
        if path.suffix in (".py", ".css", ".js", ".html")
    }
    found = {
        (name, match[0])
        for name, path in sources.items()
        if not own.match(name)
        for text in code_texts(path)
        for match in named.finditer(re.sub(OTHER_THINGS, "", text, flags=re.IGNORECASE))
    }
    assert found == EXCEPTIONS


@each_agent
def test_a_row_declares_exactly_what_the_agents_folders_hold(agent):
    assert reader_for(agent.name).agent == agent.name
    present = {
        name for name, path in MODULES.items() if (ROOT / path.format(agent.folder)).exists()
    }
    client = client_for(agent.name)
    for name, method in (("names-session", "held"), ("records-options", "current_options")):
        if getattr(type(client), method) is not getattr(Client, method):
            present.add(name)
    assert present == set(agent.can) - {"keeps-directory"}
    assert bool(client.hook_file) == ("hooks" in agent.can)


@each_agent
def test_every_variable_that_moves_a_store_reaches_the_login_service(agent, home, monkeypatch):
    asked = set()

    class Watched(dict):
        def get(self, name, default=None):
            asked.add(name)
            return super().get(name, default)

    reader_for(agent.name).stores(Watched(home.env))
    asked -= {"HOME", "USERPROFILE", "APPDATA"}  # The login session has its own.
    for name in asked:
        monkeypatch.setenv(name, str(home / "moved"))
    assert asked <= login_environment().keys()


def test_an_alias_names_the_agent_in_a_sessions_name_too(home):
    aliases = [alias for agent in CATALOG.values() for alias in agent.aliases]
    said = [{"role": "user", "content": "Hello"}]
    sessions = [{"agent": name, "session_id": "one", "messages": said} for name in CATALOG]
    home.cly("document", "import", home.write("in.json", json.dumps(sessions)))
    with Library.open() as library:
        found = [library.find(f"{alias}:one").session.agent for alias in aliases]
        assert found == [canonical_agent(alias) for alias in aliases]
        with pytest.raises(SessionNotFound):
            library.find("claude-ai:one")


def test_a_capture_imports_only_the_readers_of_agents_that_are_there(home):
    ClaudeTranscript(home).turn("Hello", "Hi.")
    home.cly("document")
    imports = home.cly("document", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert set(re.findall(r"cly\.ingest\.agents\.(\w+)\.", imports)) == {"claude"}
