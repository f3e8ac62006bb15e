import json

import pytest

from cly.store.version import VERSION


def test_json_goes_before_or_after_the_command(home):
    before, after = home.cly("--json", "list").out, home.cly("list", "--json").out
    assert before == after
    assert json.loads(after) == {
        "schema": 1,
        "ok": True,
        "command": "list",
        "sessions": [],
        "total": 0,
    }


def test_version(home):
    assert home.cly("--version").out == f"cly {VERSION}\n"
    assert home.json("--version") == {
        "schema": 1,
        "ok": True,
        "command": "version",
        "version": VERSION,
    }


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["prune", "--days", "nan"], "usage"),
        (["show"], "usage"),
        (["list", "--since", "whenever"], "usage"),
        (["document", "--agent", "nobody"], "usage"),
        (["lst"], "unknown-command"),
        (["document", "nothing"], "unknown-command"),
    ],
)
def test_usage_errors_are_documents_too(home, arguments, code):
    document = home.json(*arguments, status=2)
    assert (document["schema"], document["code"]) == (1, code)
    assert document["error"]
    assert document["hint"]


def test_damaged_config_gets_its_file_and_place(home):
    path = home.configure("[exclude]\nagents = [oops]\n")
    error = home.cly("document", status=1).err
    assert str(path) in error
    assert "line 2" in error


def test_library_that_cannot_be_made_is_a_plain_error(home):
    home.add_sample("claude")
    file = home.write("file", "")
    failure = home.json("document", env={"CLY_LIBRARY_HOME": str(file / "library")}, status=1)
    assert failure["code"] == "io-error"
    assert str(file) in failure["error"]
