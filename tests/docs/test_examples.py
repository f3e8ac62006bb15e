"""The commands that the manual shows are run, through a shell, and must succeed."""

import re
import shlex
import sys

import pytest

from cly.cli.app import _resolve
from cly.cli.table import NAMES
from tests.docs import reference
from tests.docs.pages import PAGES, blocks, shown_commands, table_rows
from tests.docs.stage import Stage
from tests.rig.programs import ROOT
from tests.rig.transcripts import ClaudeTranscript

# What is parsed by the real command line and not run, and why. The first match counts.
ONLY_PARSED = {
    r"^cly( pick.*| recover)?$": "opens a picker",
    r"cly (serve|mcp|document watch)\b": "stays in the foreground",
    r"^ssh |\b(sftp|gs|gcs|az|abfs)://|--endpoint": "needs another host",
    r"cly .*(\bgit@|\bgit\+|://\S+\.git\b)": "needs a git host",
    r"^cly setup$": "asks questions",
    r"--para-write": "needs the reader's own writer",
    r"--filing-plan": "needs a model that writes a plan",
    r"cly snapshot (bind|adopt)": "names a running process",
    r"cly share trust": "needs a teammate whose key has changed",
}
# What rightly ends with another status on the stage: that status (None for any), and what is said.
EXPECTED = {
    r"^cly status": (None, "archive"),
    r"^cly doctor": (1, "problem"),
    r"^cly embed": (1, "Search by meaning is off"),
    r"^cly share add (?!.*--(yes|dry-run))": (1, "Pass --yes"),
    r"^cly erase --undo": (1, "No held session"),
}


@pytest.fixture
def stage(home, desk, tmux):
    stage = Stage(home, desk, tmux)
    yield stage
    stage.stop_workers()


def is_only_parsed(line):
    return any(re.search(pattern, line) for pattern in ONLY_PARSED)


def failure_of(stage, line):
    if is_only_parsed(line):
        return None
    # The last line keeps bash as cly's parent, which is how completion finds the shell.
    script = f"set -o pipefail; {stage.localised(line)}\nexit $?"
    done = stage.home.run("bash", "-c", script, cwd=stage.project)
    status, said = next((v for k, v in EXPECTED.items() if re.search(k, line)), (0, ""))
    if status in (None, done.status) and said in done.out + done.err:
        return None
    return f"{line}\n    exit {done.status}: {(done.err or done.out)[-400:]}"


def failures_of(stage, scripts):
    """Each block starts from the same stage; its lines build on each other."""
    failures = []
    for lines in scripts:
        if any("cly snapshot" in line for line in lines):
            stage.start_agent()
        if any("cly share remove" in line for line in lines):
            stage.join_a_share()
        failures += filter(None, [failure_of(stage, line) for line in lines])
        stage.reset()
    return "\n".join(failures)


def calls_in(line):
    """The arguments of each call of cly."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    calls, current, previous = [], None, ""
    for word in lexer:
        if not word.strip("|;&<>()"):
            current = None
        elif current is not None:
            current.append(word)
        elif word == "cly" and previous not in ("add", "user"):  # `claude mcp add cly` is a name.
            calls.append(current := [])
        previous = word
    return calls


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_shown_commands_parse(page):
    for line in (line for block in shown_commands(page) for line in block):
        for words in calls_in(line):
            if words and (words[0] not in NAMES or words[0] == "run"):
                assert not is_only_parsed(line), line  # A profile's arguments are its agent's.
                continue
            name, rest = _resolve([word for word in words if word not in ("--json", "--help")])
            context = reference.context_of(name)
            context.command.make_context(name, rest, parent=context.parent)


def test_the_commands_in_the_readme_run(stage):
    scripts = shown_commands(ROOT / "README.md")
    assert scripts[0][0] == "cly document"
    assert not (failures := failures_of(stage, scripts)), failures


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_commands_in_the_guides_run(stage):
    guides = [page for page in PAGES[1:] if page != reference.PAGE]
    scripts = [block for page in guides for block in shown_commands(page)]
    assert sum(not is_only_parsed(line) for lines in scripts for line in lines) > 40
    assert not (failures := failures_of(stage, scripts)), failures


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_examples_in_the_help_run(stage):
    examples = shown_commands(reference.PAGE)
    assert len(examples) == len(reference.COMMANDS)
    scripts = [[line] for lines in examples for line in lines if not is_only_parsed(line)]
    assert not (failures := failures_of(stage, scripts)), failures


def test_the_python_example_runs(home):
    ClaudeTranscript(home).turn("The connection pool?", "It leaks.")
    [example] = blocks(ROOT / "docs/architecture.md", "python")
    done = home.run(sys.executable, "-c", example)
    assert (done.status, done.err) == (0, "")
    assert done.out.endswith("\nassistant It leaks.\n")


def test_the_example_config_is_valid(home):
    home.configure("\n".join(blocks(ROOT / "docs/configuration.md", "toml")))
    home.add_sample("claude")
    assert home.json("document")["sessions"]
    assert "work" in home.cly("profile", "list").out


@pytest.mark.slow
def test_the_fixed_payloads_hold_their_keys(home, desk):
    ClaudeTranscript(home, "71e9102d-0000-4000-8000-000000000000", home.path).turn("pool?", "Yes.")
    desk.claude()
    rows = table_rows(ROOT / "docs/scripting.md")
    shapes = [row for row in rows if re.fullmatch(r"`\w+`|the document itself", row[-2])]
    shapes = [row for row in shapes if len(row) == 3]
    assert len(shapes) == 6
    for command, key, names in shapes:
        document = home.json(*command.strip("`").split())
        held = document[key.strip("`")] if "`" in key else document
        first = held[0] if isinstance(held, list) else held
        assert set(re.findall(r"\w+", names)) <= set(first), command
