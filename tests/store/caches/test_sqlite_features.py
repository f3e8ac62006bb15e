"""A Python whose SQLite lacks something that cly needs."""

import pytest

from tests.rig.transcripts import ClaudeTranscript

WITHOUT = """
import functools, sqlite3
class Lacking(sqlite3.Connection):
    def execute(self, query, *values):
        if {word!r} in query.lower():
            raise sqlite3.OperationalError("no such function")
        return super().execute(query, *values)
sqlite3.connect = functools.partial(sqlite3.connect, factory=Lacking)
"""
LACKS = {
    "3.35": "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1)",
    "serialize": "import sqlite3; sqlite3.Connection = object",
    "FTS5": WITHOUT.format(word="fts5"),
    "JSON": WITHOUT.format(word="json"),
}


@pytest.mark.parametrize("feature", LACKS)
def test_the_missing_feature_is_named(home, feature):
    ClaudeTranscript(home).turn("one", "yes")
    env = {"PYTHONPATH": str(home.write("site/sitecustomize.py", LACKS[feature]).parent)}
    refusal = home.json("document", env=env, status=1)
    assert refusal["code"] == "sqlite-unsupported"
    assert [name for name in LACKS if name in refusal["error"]] == [feature]
