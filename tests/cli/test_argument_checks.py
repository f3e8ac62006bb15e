"""Command lines that parse, and are not what their author meant."""

import json
import shlex

import pytest
import typer

from cly.cli.table import COMMANDS
from cly.store.errors import UsageError
from tests.docs.reference import context_of
from tests.rig.transcripts import ClaudeTranscript


@pytest.fixture
def archived(home):
    ClaudeTranscript(home, "one", home.path, "main").turn("pool?", "Yes.")
    ClaudeTranscript(home, "two", home.path, "fix").turn("pool?", "No.")
    home.cly("document")


def text_options(name):
    parameters = context_of(name).command.params
    return [each for each in parameters if each.opts[0][0] == "-" and each.type.name == "str"]


def parse(name, *words):
    """With a word for each value that the command requires. Nothing is run."""
    context = context_of(name)
    required = [each.opts[0] for each in context.command.params if each.required]
    filler = [f"{each}=1" if each.startswith("-") else "1" for each in required]
    return context.command.make_context(name.split()[-1], [*filler, *words], parent=context.parent)


@pytest.mark.parametrize("name", [name for name in COMMANDS if text_options(name)])
def test_no_option_silently_takes_an_empty_value_or_the_next_option(name, capsys):
    for option in text_options(name):
        flag = option.opts[0]
        if name != "profile set":
            try:
                parse(name, flag, "")
                assert f"{flag} is empty" in capsys.readouterr().err
            except typer.BadParameter as error:
                assert str(error) == "it is empty."
        if option.metavar not in ("WORD", "WORDS"):
            with pytest.raises(UsageError, match=f"{flag} needs a value"):
                parse(name, flag, "--help")
        assert "--help" in str(parse(name, f"{flag}=--help").params[option.name])


def test_a_missing_value_does_not_turn_a_dry_run_into_a_real_one(home, archived):
    failure = home.json("restore", "one", "--new-id", "--into", "--dry-run", status=2)
    assert failure["error"] == "--into needs a value, and --dry-run follows it."
    assert len(list(home.path.glob(".claude/projects/*/*.jsonl"))) == 2


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("show one --at ''", "commit-not-found"),
        ("log ''", "session-not-found"),
        ("diff one ''", "commit-not-found"),
        ("diff one HEAD ''", "commit-not-found"),
        ("list --store ''", "usage"),
        ("document --agent generic-markdown --source ''", "usage"),
        ("document inbox --into . --agent generic-markdown --source ''", "usage"),
        ("restore one --new-id --into ''", "usage"),
        ("restore one --new-id --only ''", "usage"),
        ("remote add nas nas --key ''", "usage"),
    ],
)
def test_an_empty_value_does_not_select_something_else(line, code, home, archived):
    home.write("diary.md", "# Monday\n\nPrivate.\n")
    assert home.json(*shlex.split(line), status=None)["code"] == code


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "idle", "warning"),
    [
        ("stats", "--by day", "--by has no effect with --json"),
        ("redact", "--yes", "--yes has no effect without --rewrite"),
        ("remote add nas nas", "--region eu", "--region has no effect on a remote that is not s3"),
        ("document catch-up", "--timeout 5", "--timeout has no effect without --profile"),
        ("document catch-up --no-refresh", "--agent codex", "--agent has no effect with --no-"),
        ("document publish --to . --dry-run", "--timeout 5", "--timeout has no effect without"),
        ("recover --fork --dry-run", "--older", "--older has no effect with --fork"),
        ("profile set codex --unset-env A", "--env A=1", "--env has no effect on A"),
        ("list --limit 1", "--limit 1", "--limit is given more than once"),
        ("export one --tools", "--no-tools --tools", "--tools/--no-tools is given more than once"),
        ("list --agent claude", "--agent claud", "knows no agent 'claud'"),
        ("save one --branch main", "two", "claude:two is left out"),
        ("reindex --dry-run", "--key ''", "--key is empty"),
    ],
)
def test_an_idle_option_changes_only_standard_error(line, idle, warning, home, archived):
    plain = home.cly("--json", *line.split(), status=None)
    warned = home.cly("--json", *line.split(), *shlex.split(idle), status=plain.status)
    assert (plain.err, warned.out) == ("", plain.out)
    assert warning in warned.err


def test_version_before_a_command_is_reported(home):
    assert "--version has no effect" in home.cly("--version", "list").err


def test_an_imported_agent_is_known(home):
    session = {"agent": "mine", "session_id": "a", "messages": [{"role": "user", "content": "hi"}]}
    home.cly("document", "import", "-", stdin=json.dumps(session))
    assert home.cly("list", "--agent", "mine").err == ""


def test_a_profile_takes_an_agents_flags_and_empty_values(home):
    done = home.cly("profile", "set", "codex", "--flag", "--dir", "--store", "", "--json")
    assert (json.loads(done.out)["profile"]["flags"], done.err) == (["--dir"], "")


def test_a_skip_that_names_nothing_is_reported(home, desk):
    session = desk.claude().history.id
    home.cly("snapshot")
    done = home.cly("snapshot", "restore", "--dry-run", "--skip", session, "--skip", "zz")
    assert done.err == "warning: --skip zz names no run or session of this snapshot.\n"


def test_a_mapping_that_covers_nothing_is_reported(home, desk):
    (home / "lib").mkdir()
    (home / "docs").mkdir()
    desk.claude(f"--add-dir={home / 'docs'}", "--add-dir", str(home / "lib"))
    home.cly("snapshot")
    mappings = [f"--map-dir={home / old}=~" for old in ("code", "lib", "docs", "cod")]
    done = home.cly("snapshot", "restore", "--dry-run", *mappings)
    assert done.err == f"warning: --map-dir {home / 'cod'} covers no directory of this snapshot.\n"
