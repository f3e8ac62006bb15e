"""The reference pages say what the source does."""

import ast
import re
from functools import cache

import pytest

from tests.docs import reference
from tests.docs.pages import PAGES, table_rows
from tests.rig.programs import ROOT, source_files


@cache
def nodes():
    trees = (ast.parse(path.read_bytes()) for path in source_files() if path.suffix == ".py")
    return [node for tree in trees for node in ast.walk(tree)]


def strings(among):
    return {n.value for n in among if isinstance(n, ast.Constant) and isinstance(n.value, str)}


def places_of_code():
    """For each function or struct that takes a `code`, its place among the arguments."""
    places = set()
    for node in nodes():
        if isinstance(node, ast.FunctionDef):
            names = [argument.arg for argument in node.args.args if argument.arg != "self"]
        elif isinstance(node, ast.ClassDef):
            names = [ast.unparse(n.target) for n in node.body if isinstance(n, ast.AnnAssign)]
        else:
            continue
        if "code" in names:
            places.add((node.name, names.index("code")))
    return places - {("Problem", 0)}  # That of a sync; those of a capture begin with the agent.


def raised_codes():
    values, places = [], places_of_code()
    for node in nodes():
        is_given = isinstance(node, ast.keyword) and node.arg == "code"
        if is_given or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "code"):
            values.append(node.value)
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            values += [value for at, value in enumerate(node.args) if (name, at) in places]
    for value in values:  # Grows while it is read.
        if isinstance(value, ast.IfExp):
            values += [value.body, value.orelse]
        elif isinstance(value, ast.BoolOp):
            values += value.values
    found = strings(values)
    return {text for text in found if re.fullmatch(r"[a-z]{2,}(-[a-z]+)*", text)}


def documented_codes():
    rows = table_rows(ROOT / "docs/scripting.md")
    cells = [row[0] for row in rows if re.fullmatch(r"[0-9, –]+", row[1])]
    return {code for cell in cells for code in re.findall(r"`(.+?)`", cell)}


def test_commands_page_is_current():
    is_current = reference.PAGE.read_text(encoding="utf-8") == reference.render()
    assert is_current, "docs/commands.md is stale. Run: .venv/bin/python -m tests.docs.reference"


def test_commands_page_is_the_same_in_any_terminal(monkeypatch):
    pages = set()
    for columns in ("40", "300"):
        monkeypatch.setenv("COLUMNS", columns)
        reference.context_of.cache_clear()
        pages.add(reference.render())
    assert len(pages) == 1


@pytest.mark.slow
def test_every_error_code_is_documented():
    raised = raised_codes()
    assert {"usage", "disk-full", "import-unreadable", "capture-incomplete"} <= raised
    missing = sorted(raised - documented_codes())
    assert not missing, f"Add to docs/scripting.md: {missing}"


def test_every_documented_code_exists():
    spelled_out = {code for code in documented_codes() if not code.endswith("-extra-missing")}
    gone = sorted(spelled_out - strings(nodes()))
    assert not gone, f"Remove from docs/scripting.md: {gone}"


def test_every_variable_is_documented():
    pattern = re.compile(r"\bCLY_[A-Z0-9_]*[A-Z]\b")
    read = set(pattern.findall(" ".join(strings(nodes()))))
    read |= {"CLY_S3_ENDPOINT", "CLY_S3_REGION"}  # Their names are put together at run time.
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert "CLY_LIBRARY_HOME" in read
    assert not read - set(pattern.findall(manual))
