"""Copying a recorded store into the repository, without vendors' prompts or local paths."""

import hashlib
import json
import platform
import re
import shutil
import sqlite3
from contextlib import closing
from fnmatch import fnmatch

from tests.rig.programs import ROOT
from tests.samples.studio import EXTRA

VENDOR_LISTS = {"system", "systemPrompt", "tools", "addedLines"}
VENDOR_TEXTS = {"cliPrefix", "commit", "pr"}
LONGEST_KEPT = 120
OUTER_TAG = re.compile(r"\s*<([a-z_ -]+)>.*</\1>\s*", re.S)


class Cleaner:
    def __init__(self, home, sessions):
        self.spoken = [message["content"] for each in sessions for message in each["messages"]]
        self.replacements = {
            str(home.path): "/home/alice",
            re.sub("[^A-Za-z0-9]", "-", str(home.path)): "-home-alice",
            str(home.path).replace("/", "-"): "-home-alice",
            str(home.path.parent): "/home",
            str(EXTRA.resolve()): "/opt/agents",
            str(ROOT): "/opt/cly",
            platform.release(): "6.1.0",
        }
        for directory in {each["directory"] for each in sessions}:  # stores name it by its hash
            for digest in (hashlib.md5, hashlib.sha256):
                old, new = directory.encode(), self.relocate(directory).encode()
                self.replacements[digest(old).hexdigest()] = digest(new).hexdigest()

    def relocate(self, text):
        for old, new in self.replacements.items():
            text = text.replace(old, new)
        return text

    def trim(self, value, key=None):
        if isinstance(value, dict):
            return {name: self.trim(child, name) for name, child in value.items()}
        if isinstance(value, list):
            return [] if key in VENDOR_LISTS else [self.trim(child) for child in value]
        if not isinstance(value, str) or any(text in value for text in self.spoken):
            return value
        if " " not in value or (len(value) <= LONGEST_KEPT and key not in VENDOR_TEXTS):
            return value
        if tagged := OUTER_TAG.fullmatch(value):
            return f"<{tagged[1]}>[trimmed]</{tagged[1]}>"
        return f"{value[:30]} [trimmed]"

    def document(self, text):
        document = self.trim(json.loads(self.relocate(text)))
        return json.dumps(document, ensure_ascii=False, separators=(",", ":")) + "\n"

    def file(self, path):
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".jsonl":
            return "".join(self.document(line) for line in text.split("\n") if line)
        return self.document(text) if path.suffix == ".json" else self.relocate(text)

    def cell(self, value):
        if not isinstance(value, str):
            return value
        is_json = value.startswith(("{", "[{"))
        return self.document(value).strip() if is_json else self.trim(self.relocate(value))

    def database(self, path, target, left_out):
        """Row by row into a new file, so that no free page keeps what was replaced."""
        with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(target)) as new:
            new.execute("PRAGMA page_size = 512")
            query = "SELECT type, tbl_name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"
            # Triggers come last, so that none acts on the copied rows.
            schema = sorted(old.execute(query), key=lambda entry: entry[0] == "trigger")
            for kind, name, statement in schema:
                if any(fnmatch(name, pattern) for pattern in left_out):
                    continue
                new.execute(statement.replace("octet_length(", "length("))  # New in SQLite 3.43.
                for row in old.execute(f"SELECT * FROM {name}") if kind == "table" else ():
                    marks = ",".join("?" * len(row))
                    new.execute(f"INSERT INTO {name} VALUES ({marks})", [*map(self.cell, row)])
            new.commit()
            new.execute("PRAGMA journal_mode = WAL")


def export(home, globs, sessions, destination, left_out=()):
    """`left_out` has patterns for the tables that only repeat others, as an index does."""
    cleaner = Cleaner(home, sessions)
    shutil.rmtree(destination, ignore_errors=True)
    for path in (path for glob in globs for path in home.path.glob(glob) if path.is_file()):
        target = destination / "home" / cleaner.relocate(str(path.relative_to(home.path)))
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".db", ".sqlite"):
            cleaner.database(path, target, left_out)
        else:
            target.write_text(cleaner.file(path), encoding="utf-8")
    expected = json.dumps({"clean": True, "sessions": sessions}, indent=1, ensure_ascii=False)
    (destination / "expected.json").write_text(cleaner.relocate(expected) + "\n", encoding="utf-8")
